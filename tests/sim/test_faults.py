import pytest

from x2w_runtime.executor import Executor
from x2w_runtime.timeline import Timeline
from x2w_sim.faults.cases import KINDS, Fault, draw_fault
from x2w_sim.faults.verdict import broken_promises
from x2w_sim.faults.virtual import run_virtual


@pytest.mark.parametrize("seed", range(3 * len(KINDS)))
def test_robot_recovers_from_each_fault_as_promised(robot, seed):
    assert broken_promises(run_virtual(robot, draw_fault(seed), seed)) == []


def test_verdict_notices_a_plan_that_outlives_its_hold(robot, monkeypatch):
    monkeypatch.setattr(Timeline, "drop_plan", lambda *_: None)
    assert "a command came from before the hold" in broken_promises(
        run_virtual(robot, Fault("frozen camera", 2, 0.1), 0)
    )


def test_verdict_notices_a_reply_from_an_old_generation(robot, monkeypatch):
    monkeypatch.setattr(Executor, "_generation", property(lambda _: 0, lambda *_: None), raising=False)
    run = run_virtual(robot, Fault("frozen camera", 0.4, 0.6), 0)
    assert "a command came from before the hold" in broken_promises(run)


def test_verdict_notices_a_resume_without_a_ramp(robot, monkeypatch):
    monkeypatch.setattr(Timeline, "ramp_in", lambda *_: None)
    assert broken_promises(run_virtual(robot, Fault("blackout", 2, 0.1), 0)) == ["it resumed with a jump"]


def test_verdict_notices_a_long_hold_that_ends_by_itself(robot, monkeypatch):
    monkeypatch.setattr(Executor, "_give_up_at", property(lambda _: 1e9, lambda *_: None), raising=False)
    assert broken_promises(run_virtual(robot, Fault("blackout", 5, 0.1), 0)) == ["it resumed without a go"]

import json
import random
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import MagicMock

import pytest

from runtime.operated import Operated
from x2w_cli import real_trials
from x2w_cli.real_trials import TrialSupervisor
from x2w_cli.run_lines import status_line
from x2w_hw.procedure import choose_procedure
from x2w_learning.comparison import blind_order, sign_test, trials_report, unaided
from x2w_runtime.meter import Meter
from x2w_runtime.query import Reply
from x2w_runtime.report import EpisodeResult
from x2w_runtime.viewing import Viewer


def result(success):
    return EpisodeResult(None, success, 1.0, None, ())


def test_each_pair_has_both_policies_in_either_order():
    order = blind_order(2, 50, random.Random(0))
    assert set(zip(order[::2], order[1::2], strict=True)) == {(0, 1), (1, 0)}


@pytest.mark.parametrize(("wins", "losses", "chance"), [(0, 0, 1), (6, 0, 2 / 64), (2, 8, 112 / 1024), (3, 3, 1)])
def test_sign_test_counts_only_the_pairs_that_differ(wins, losses, chance):
    assert sign_test([True] * wins + [False] * losses + [True], [False] * wins + [True] * losses + [True]) == chance


def test_report_reveals_who_ran_what_and_a_takeover_is_a_failure():
    trials = [(1, result(True)), (0, None), (0, unaided(result(True), {"fold"})), (0, unaided(result(True), ()))]
    report = trials_report(["old", "new"], trials)
    found = [(each["policy"], each["success_rate"], each["discarded"]) for each in report["candidates"]]
    assert (found, report["order"]) == ([("old", 0.5, 1), ("new", 1.0, 0)], [1, 0, 0])


def test_trial_needs_an_outcome_and_only_a_takeover_before_that_fails_it(robot, tmp_path):
    def press(*buttons):
        for button in buttons:
            supervisor.sees_end(run.press(button).runtime, 0.0)
        return supervisor.complete(run.runtime.result(run.loop.now)).success

    run, supervisor = Operated(robot), TrialSupervisor(tmp_path, "trial 1", is_blind=True)
    assert press("save") is None and not run.runtime.progress.ending and "mark the trial" in run.runtime.refusal
    run.press("success", 1)
    assert press("take_over") is True and run.holder == "operator"
    assert press("retry", "success") is False


@pytest.mark.parametrize("buttons", [("success",), ("retry", "success")])
def test_neither_a_retry_nor_a_late_success_beats_the_time_limit(robot, tmp_path, buttons):
    run = Operated(robot, choose_procedure(robot.profile, "fold", None, None))
    supervisor, progress = TrialSupervisor(tmp_path, "trial 1", is_blind=True), run.runtime.progress
    for _ in range(2):
        progress.retry()
        supervisor.sees_end(run.runtime, 0.0)
        progress.seconds = 0.6 * progress.subtask.time_limit_s
        supervisor.sees_end(run.runtime, 0.0)
    assert progress.success is False
    for button in buttons:
        supervisor.sees_end(run.press(button).runtime, 0.0)
    outcome = supervisor.complete(run.runtime.result(run.loop.now))
    assert (outcome.success, outcome.failure) == (False, "its time ran out")


def test_report_is_on_disk_before_the_next_trial_begins(tmp_path, monkeypatch):
    def episode(*_):
        kept.append(len(json.loads(path.read_text())["order"]) if path.exists() else 0)
        return result(True)

    path, kept = tmp_path / "trials.json", []
    monkeypatch.setattr(real_trials, "policy_client", lambda *_: nullcontext())
    monkeypatch.setattr(real_trials, "open_cameras", MagicMock())
    real_trials.run_trials(MagicMock(episode=episode), None, ["old", "new"], None, tmp_path, 2, path)
    assert kept == [0, 1, 2, 3] and len(json.loads(path.read_text())["order"]) == 4


@pytest.mark.parametrize("is_blind", [False, True])
def test_blind_view_hides_the_round_trip(robot, is_blind):
    meter, runtime = Meter(), Operated(robot).runtime
    meter.chunks, meter.round_trip_ms = 1, 42.0
    view = Viewer(runtime, meter, is_blind=is_blind).view(1.0, (), ())
    assert (view.round_trip_ms is None, "policy" not in view.rates_hz) == (is_blind, is_blind)
    assert ("round trip" in status_line(view, runtime, "trial 1" * is_blind)) != is_blind


@pytest.mark.parametrize(("holder", "awaited"), [("hold", "`x2w go`"), ("stop", "`x2w clear`")])
def test_status_line_without_an_operator_names_the_command_that_is_awaited(robot, holder, awaited):
    runtime = Operated(robot).runtime
    view = replace(Viewer(runtime, Meter()).view(1.0, (), ()), holder=holder)
    runtime.readings.clear()
    assert f"waiting for {awaited}" in status_line(view, runtime, "")


@pytest.mark.parametrize("is_blind", [False, True])
def test_blind_view_does_not_name_a_server_that_fails(robot, is_blind):
    run = Operated(robot)
    run.loop.link.send = lambda query: setattr(run.loop.link, "_pending", Reply(query, 0.0, None, "gpu:2 is down"))
    view = Viewer(run.run(7).runtime, Meter(), is_blind=is_blind).view(1.0, (), ())
    assert (run.holder, "gpu:2" in view.cause) == ("hold", not is_blind) and view.cause

import numpy as np
import pytest

from x2w_hw.cameras import CameraFrame
from x2w_proto.local_messages import ControllerStatus
from x2w_proto.modes import Cause, Mode
from x2w_proto.rates import time_of
from x2w_runtime.query import Reply
from x2w_runtime.runtime import Phase, Runtime, Settings
from x2w_sim.rollout import profile_contract

IMAGE = np.zeros((4, 4, 3), np.uint8)


class Bench:
    """A runtime with an ideal controller, and a policy whose first joint counts up by 1 a row while a wheel turns."""

    def __init__(self, robot, round_trip_s=0.1):
        self.runtime = Runtime(robot, profile_contract(robot.profile), "fold", "go", Settings(), seed=0)
        self.status = ControllerStatus(25)
        self.status.mode = Mode.RUNNING
        self.round_trip_s, self.answer, self.frozen_camera = round_trip_s, self.ramp, None
        self.tick, self.pending, self.frames = 1000, None, {}
        self.sent, self.queries = {}, []

    @staticmethod
    def ramp(query):
        chunk = np.zeros((50, 25))
        chunk[:, 0] = (query.prefix[-1, 0] if len(query.prefix) else query.state[0]) + 1 - len(query.prefix)
        chunk[:, 0] += np.arange(50)
        chunk[:, -1] = 2.0
        return chunk

    def run(self, seconds):
        for _ in range(round(30 * seconds)):
            self.tick += 1
            now = self.status.stamp = time_of(self.tick)
            self.runtime.on_status(self.status)
            if self.pending and self.pending.arrived_at <= now + 1e-9:
                self.runtime.on_reply(self.pending)
                self.pending = None
            for name in {"head", "left_wrist", "right_wrist"} - {self.frozen_camera}:
                self.frames[name] = CameraFrame(IMAGE, time_of(self.tick - 1))
            if query := self.runtime.step(self.tick, self.frames):
                assert self.pending is None, "one request at a time"
                self.queries.append(query)
                self.pending = Reply(query, now + self.round_trip_s, self.answer(query))
            self.sent[self.tick] = self.runtime.targets.rows.copy()
            if self.runtime.targets.hold:
                self.status.mode, self.status.cause = Mode.HOLDING, Cause.RUNTIME_HOLDS
            if self.status.mode == Mode.RUNNING:
                self.status.commanded[:] = self.status.measured[0] = self.runtime.targets.rows[1]
        return self

    def switch(self, mode, cause=Cause.NONE):
        self.status.mode, self.status.cause, self.status.note = mode, cause, cause.describe("")
        return self

    @property
    def executed(self):
        return np.array([rows[1] for rows in self.sent.values()])

    @property
    def kinds(self):
        return [event.kind for event in self.runtime.events]

    def stands_still(self, seconds):
        rows = self.executed[-round(30 * seconds) :]
        return np.ptp(rows[:, :22], axis=0).max() == 0 and not rows[:, 22:].any()


@pytest.mark.parametrize("round_trip_s", [0, 0.05, 0.1, 0.2, 0.4])
def test_ramp_starts_at_row_0_and_never_pauses(robot, round_trip_s):
    bench = Bench(robot, round_trip_s).run(5)
    moving = np.trim_zeros(bench.executed[:, 0])
    assert len(moving) > 130
    assert moving.tolist() == list(range(1, len(moving) + 1))
    assert bench.kinds == []


@pytest.mark.parametrize(("round_trip_s", "ticks_apart", "rows"), [(0.01, 3, 4), (0.1, 3, 6), (0.2, 6, 9)])
def test_request_rate_and_prefix_length_follow_the_round_trip(robot, round_trip_s, ticks_apart, rows):
    first, *later = Bench(robot, round_trip_s).run(3).queries
    assert first.prefix.shape == (0, 25)
    assert set(np.diff([query.tick for query in later])) == {ticks_apart}
    assert {len(query.prefix) for query in later} == {rows}


def test_prefix_and_preview_are_exactly_what_is_executed_under_jitter_and_disagreeing_chunks(robot):
    bench, random = Bench(robot), np.random.default_rng(0)
    bench.answer = lambda query: random.normal(size=(50, 25))
    for _ in range(60):
        bench.round_trip_s = random.uniform(0, 0.3)
        bench.run(0.1)
    assert len(bench.queries) > 25
    for query in bench.queries[1:-4]:
        assert np.array_equal(query.prefix, [bench.sent[query.tick + row][1] for row in range(len(query.prefix))])
    for tick in list(bench.sent)[:-1]:
        assert np.array_equal(bench.sent[tick][1:], bench.sent[tick + 1][:-1])


def test_prefix_never_exceeds_the_trained_delay(robot):
    assert max(len(query.prefix) for query in Bench(robot, 0.7).run(5).queries) == 18


def test_slow_first_reply_is_asked_for_again(robot):
    bench = Bench(robot, 2.0).run(1)
    bench.round_trip_s = 0.1
    bench.run(2)
    assert len(bench.queries[1].prefix) == 0
    assert np.trim_zeros(bench.executed[:, 0])[:3].tolist() == [1, 2, 3]


@pytest.mark.parametrize("bad", [None, np.full((50, 25), np.nan), np.zeros((50, 24))])
def test_without_usable_chunks_the_robot_holds_after_a_second(robot, bad):
    bench = Bench(robot).run(1)
    bench.answer = lambda query: bad
    bench.run(2)
    assert bench.kinds == ["hold"]
    assert bench.runtime.events[0].t == pytest.approx(2.05, abs=0.1)
    assert bench.stands_still(0.7)
    assert bench.runtime.dropped_chunks >= 9


@pytest.mark.parametrize(("outage_s", "kinds"), [(2, ["hold", "resume"]), (5, ["hold"])])
def test_frozen_camera_is_named_and_only_a_short_hold_ends_by_itself(robot, outage_s, kinds):
    bench = Bench(robot).run(1)
    bench.frozen_camera = "left_wrist"
    bench.run(outage_s)
    assert "left_wrist" in bench.runtime.cause
    assert bench.stands_still(1)
    bench.frozen_camera = None
    bench.run(1)
    assert bench.kinds == kinds
    assert bench.stands_still(1) == ("resume" not in kinds)
    assert set(np.diff(bench.executed[:, 0])) == {0, 1}


def test_reply_from_before_a_hold_is_dropped(robot):
    bench = Bench(robot).run(1)
    bench.round_trip_s, bench.answer = 0.9, lambda query: np.full((50, 25), 999.0)
    bench.run(0.1)
    bench.round_trip_s, bench.answer, bench.frozen_camera = 0.1, bench.ramp, "head"
    bench.run(0.5)
    bench.frozen_camera = None
    bench.run(1)
    assert bench.kinds == ["hold", "resume"]
    assert bench.executed.max() < 100


def test_long_hold_asks_the_controller_to_hold_and_ends_on_the_operators_go(robot):
    bench = Bench(robot).run(1)
    bench.frozen_camera = "head"
    bench.run(4)
    bench.frozen_camera = None
    assert (bench.run(2).runtime.phase, bench.status.mode) == (Phase.WAITING, Mode.HOLDING)
    assert "head" in bench.runtime.cause
    assert not bench.switch(Mode.RUNNING).run(1).stands_still(0.5)
    assert bench.kinds == ["hold", "resume"]


@pytest.mark.parametrize(
    ("mode", "cause", "kind"),
    [
        (Mode.HOLDING, Cause.NO_COMMAND, "hold"),
        (Mode.STOPPED, Cause.STOP_REQUEST, "estop"),
        (Mode.PARKING, Cause.NONE, "hold"),
    ],
)
def test_runtime_waits_for_a_go_and_then_goes_on_from_where_the_controller_is(robot, mode, cause, kind):
    bench = Bench(robot).run(1).switch(mode, cause)
    bench.sent.clear()
    bench.status.commanded[0] = bench.status.measured[0, 0] = -50.0
    assert bench.run(1).stands_still(1)
    assert bench.switch(Mode.HOLDING, Cause.CLEARED).run(1).stands_still(2)
    bench.switch(Mode.RUNNING).run(1)
    assert bench.executed[0, 0] == -50
    assert set(np.diff(bench.executed[:, 0])) == {0, 1}
    assert bench.kinds == [kind, "resume"]


def test_nothing_is_asked_of_the_policy_and_no_time_counts_before_the_first_go(robot):
    bench = Bench(robot).switch(Mode.HOLDING, Cause.ARMED).run(5)
    assert (bench.queries, bench.kinds, bench.runtime.seconds(time_of(bench.tick))) == ([], [], 0)
    bench.switch(Mode.RUNNING).run(1)
    assert bench.runtime.seconds(time_of(bench.tick)) == pytest.approx(1, abs=0.04)
    assert bench.kinds == []

"""Policies that take no prefix, plan only a little ahead, or leave some actions alone."""

import numpy as np
import pytest
from pydantic import ValidationError

from runtime.bench import Bench
from x2w_proto import wire
from x2w_proto.contract import Contract
from x2w_runtime.strategies import STRATEGIES

HELD = ("waist_knee.position", "left_gripper.position", "wheel_rear.velocity")


def changed(contract, **fields):
    return Contract(**contract.model_dump() | fields)


def switch(bench, **fields):
    bench.runtime.executor.contract = changed(bench.runtime.executor.contract, **fields)
    return bench


def clock(query, horizon=50):
    """Each row holds the tick that it is meant for."""
    return np.tile(query.tick + np.arange(float(horizon))[:, None], 25)


@pytest.mark.parametrize("round_trip_s", [0.03, 0.1, 0.6])
def test_policy_without_a_prefix_gets_none_runs_on_time_and_has_no_delay_to_report(robot, round_trip_s):
    bench = switch(Bench(robot, round_trip_s), max_delay=0)
    bench.answer = clock
    executor = bench.run(6).runtime.executor
    assert {query.prefix.shape for query in bench.queries} == {(0, 25)}
    assert (executor.state, executor.delay_rows, bench.kinds) == ("running", 0, [])
    assert bench.sent[bench.tick][1, 0] == pytest.approx(bench.tick, abs=0.01)


def test_no_row_is_frozen_for_a_prefix_that_is_not_sent(robot):
    """After slow replies, a quick one acts on the first row that has not been sent."""
    bench = switch(Bench(robot, 0.3), max_delay=0)
    bench.answer = lambda query: np.zeros((50, 25))
    asked = len(bench.run(3).queries)
    bench.round_trip_s, bench.answer = 0.03, lambda query: np.ones((50, 25))
    quick = bench.run(1).queries[asked]
    assert [bench.sent[quick.tick + row][1, 0] > 0 for row in (3, 4)] == [False, True]


def test_prefix_stops_and_starts_with_the_contract_while_moving(robot):
    bench = Bench(robot)
    bench.answer = clock
    lengths = [len(switch(bench, max_delay=rows).run(1).queries[-1].prefix) for rows in (18, 0, 18)]
    assert (lengths, bench.kinds) == ([6, 0, 6], [])


@pytest.mark.parametrize(("round_trip_s", "rows"), [(0.1, 9), (0.2, 15), (0.3, 21)])
def test_chunk_must_cover_two_round_trips_and_three_rows(robot, round_trip_s, rows):
    def holds(horizon):
        bench = switch(Bench(robot, round_trip_s), max_delay=0, horizon=horizon)
        bench.answer = lambda query: clock(query, horizon)
        return {event.cause for event in bench.run(3).runtime.executor.events if event.kind == "hold"}

    assert (holds(rows - 1), holds(rows)) == ({"the plan ran out"}, set())


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_held_actions_keep_their_targets_through_sag_and_a_hold(robot, strategy):
    bench = switch(Bench(robot, ramp_s=0.3, strategy=STRATEGIES[strategy]), max_delay=0, held_actions=HELD)
    bench.status.commanded[:22] = bench.status.measured[0, :22] = 0.3
    bench.answer = lambda query: np.tile(np.append(query.state[:22] - 0.01, np.ones(3)), (50, 1))
    bench.run(3).frozen_camera = "head"
    bench.run(1).frozen_camera = None
    executed = bench.run(3).executed
    assert bench.kinds == ["hold", "resume"]
    assert np.abs(executed[:, [1, 20, 24]] - [0.3, 0.3, 0]).max() < 1e-7
    assert executed[-1, 0] < 0.27


def test_joint_that_a_new_policy_leaves_alone_comes_to_rest_where_it_was_going(robot):
    bench = Bench(robot).run(1.05)
    switch(bench, held_actions=robot.profile.layout.action_names).runtime.executor.prompt = "other"
    bench.answer = lambda query: np.full((50, 25), -100.0)
    steps = np.diff(bench.run(2).executed[-70:, 0])
    assert steps.min() == 0
    assert steps.max() < 2
    assert bench.stands_still(1)


def test_held_actions_cross_the_wire_count_in_the_digest_and_must_exist(robot):
    plain = Bench(robot).runtime.executor.contract
    holding = changed(plain, held_actions=HELD)
    assert wire.read_contract(wire.contract_message(holding)).digest == holding.digest != plain.digest
    with pytest.raises(ValidationError, match='held_actions names "tail"'):
        changed(plain, held_actions=["tail"])

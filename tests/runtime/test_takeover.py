import math

import numpy as np
import pytest
from benchmarks.support.takeover_trials import run_takeovers

from runtime.operated import Handset, Operated
from x2w_episodes.frame import Control, Label
from x2w_proto.modes import Cause, Mode, Request


@pytest.mark.parametrize("seed", range(4))
def test_takeovers_at_random_moments_are_prompt_smooth_fresh_and_labelled(robot, seed, tmp_path):
    found = run_takeovers(robot, seed, 10, tmp_path)
    assert found["takeovers"] == 10 and found["with_a_reply_in_flight"] and found["rows_of_new_plans"]
    assert found["latest_ms"] <= 34
    assert found["largest_share_of_speed_limit"] <= 1 and found["largest_share_of_acceleration_limit"] <= 1
    assert [found[key] for key in ("rows_of_old_plans", "wrong_labels", "holds", "limit_violations")] == [0] * 4


def test_takeover_stops_the_whole_body_and_a_button_hands_back(robot):
    run = Operated(robot).run(0.5).press("take_over", 0.6)
    asked = len(run.queries)
    assert run.holder == "operator" and run.stays_still(1) and len(run.queries) == asked
    assert run.press("release", 0.3).holder == "operator"
    released_at = run.run(1 / 30).loop.now
    assert run.holder == "policy" and not run.run(0.3).stays_still()
    assert run.queries[asked].captured_at >= released_at and not len(run.queries[asked].prefix)
    assert run.kinds == ["takeover", "release", "resume"]


def test_leader_releases_by_letting_go_and_a_slipping_hand_does_not(robot):
    run = Operated(robot)
    for touched, seconds, holder in (
        (1, 0.2, "operator"),
        (0, 0.25, "operator"),
        (1, 0.5, "operator"),
        (0, 0.4, "policy"),
    ):
        run.device.touched = bool(touched)
        assert run.run(seconds).holder == holder
    assert run.kinds[:2] == ["takeover", "release"]


def test_after_a_button_letting_go_does_not_release(robot):
    run = Operated(robot).press("take_over")
    run.device.touched = True
    run.run(0.2).device.touched = False
    assert run.run(1).holder == "operator"


@pytest.mark.parametrize("as_it_lets_go", [False, True])
def test_silent_device_holds_and_its_return_starts_nothing(robot, as_it_lets_go):
    run = Operated(robot)
    run.device.touched = True
    run.move(0.5, rates={"forward": 1})
    run.device.silent_since, run.device.touched, asked = run.loop.now, not as_it_lets_go, len(run.queries)
    assert (run.run(1).holder, run.runtime.status.mode) == ("hold", Mode.HOLDING)
    run.device.silent_since = math.inf
    assert run.stays_still(1) and len(run.queries) == asked and not run.runtime.waits_for_no_reason
    assert (run.kinds, run.runtime.authority.cause) == (["takeover", "hold"], "the handset went silent")


@pytest.mark.parametrize(("is_essential", "holder"), [(True, "hold"), (False, "policy")])
def test_policy_runs_only_while_an_essential_device_is_heard(robot, is_essential, holder):
    run = Operated(robot, devices=[Handset(is_essential=is_essential)])
    run.device.silent_since = run.loop.now
    assert run.run(1).holder == holder
    assert run.press("go", 0.3).holder == holder


def test_takeover_from_a_hold_gives_the_policy_no_moment(robot):
    run = Operated(robot).press("hold", 1)
    asked = len(run.queries)
    run.device.touched = True
    assert run.run(0.3).holder == "hold"
    run.device.touched = False
    assert run.press("take_over", 0.5).holder == "operator" and len(run.queries) == asked


def test_stop_ends_a_takeover_and_refuses_the_next_until_cleared(robot):
    run = Operated(robot).press("take_over").move(0.3, rates={"forward": 1}).press("stop", 1)
    assert run.press("take_over").holder == "stop" and "latched" in run.runtime.refusal and run.stays_still()
    assert run.press("clear", 0.3).holder == "hold" and run.stays_still()


def test_second_device_can_hold_but_neither_steer_nor_release(robot):
    run = Operated(robot, devices=[Handset("first"), other := Handset("second")]).press("take_over", 0.6)
    other.touched, other.motion = True, type(other.motion)(rates={"forward": 1})
    for button in ("take_over", "release"):
        assert run.press(button, 0.4, other).runtime.authority.device == "first"
        assert run.runtime.refusal == "the first has control" and run.stays_still(0.1)
    assert run.press("hold", device=other).holder == "hold"


def test_device_moves_nothing_before_it_takes_over(robot):
    run = Operated(robot, policy=False).move(0.2, rates={"forward": 1}, joints={"head_yaw": 1})
    assert run.stays_still() and run.rows == []


def test_stale_camera_holds_an_operator_too(robot):
    run = Operated(robot).press("take_over")
    run.sees = False
    assert run.run(0.5).holder == "hold" and "camera" in run.runtime.authority.cause


def test_demonstration_asks_no_policy_and_stands_between_takeovers(robot):
    run = Operated(robot, policy=False).press("take_over").move(0.5, rates={"look_left": 1}).press("release", 0.5)
    assert run.holder == "hold" and run.stays_still()
    run.press("take_over", 0.5)
    assert not run.queries and run.commanded[4] > 0.5
    assert {row.label for row in run.rows} == {Label.DEMONSTRATION}
    assert np.flatnonzero([row.control is not Control.OPERATOR for row in run.rows]).tolist() == [27]
    assert np.flatnonzero([row.gap for row in run.rows]).tolist() == [28]


def test_touch_long_after_a_go_moves_nothing(robot):
    run = Operated(robot, policy=False).run(10)
    run.device.touched = True
    assert run.move(0, joints={"head_yaw": 1}).stays_still() and "nobody took over" in run.runtime.authority.cause


def test_go_of_a_takeover_that_nobody_claims_never_starts_the_policy(robot):
    run = Operated(robot).press("hold", 1)
    asked, run.loop.request = len(run.queries), Request.TAKE_OVER
    assert run.stays_still() and len(run.queries) == asked and "lapsed" in run.runtime.authority.cause
    assert run.press("go", 0.3).holder == "policy"


def test_second_device_may_step_in_while_the_first_lets_go(robot):
    run = Operated(robot, devices=[Handset("first"), other := Handset("second")]).press("take_over").press("release")
    assert run.press("take_over", 1, other).runtime.authority.device == "second" and "release" not in run.kinds


@pytest.mark.parametrize("by_touch", [False, True])
def test_reaching_for_the_robot_on_its_way_home_holds_it(robot, by_touch):
    run = Operated(robot).run(0.5).press("hold", 1).press("home", 0.2)
    assert run.runtime.is_travelling
    run.device.touched = by_touch
    assert (run.run(0.5) if by_touch else run.press("take_over", 0.5)).stays_still()
    assert run.runtime.status.cause == Cause.HOLD_REQUEST


def test_reply_that_outlasts_a_whole_takeover_is_dropped(robot):
    run = Operated(robot)
    run.loop.link.round_trip_s, asked = 0.7, len(run.queries)
    while len(run.queries) == asked:
        run.run(1 / 30)
    run.loop.link.round_trip_s = 0.3
    assert run.press("take_over").press("release", 0.4).holder == "policy" and len(run.queries) == asked + 1
    assert run.stays_still(0.4) and run.kinds == ["takeover", "release"]
    assert run.run(0.3).kinds[-1] == "resume"

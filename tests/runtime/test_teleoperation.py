import numpy as np
import pinocchio as pin
import pytest

from runtime.operated import Operated
from x2w_hw.procedure import Procedure
from x2w_hw.wheels import twist_from_wheels

LEFT_ARM, GRIPPER = slice(6, 13), 20
UPRIGHT = (0, 0, 0, 1)


@pytest.fixture
def run(robot):
    return Operated(robot, policy=False).press("take_over")


def turn_between(first, second):
    return pin.log3(pin.XYZQUATToSE3(second).rotation @ pin.XYZQUATToSE3(first).rotation.T)


@pytest.mark.parametrize("axis", range(6))
def test_jog_moves_one_hand_along_one_axis_at_the_profiles_speed(run, axis):
    before, joints = run.hands[0], run.commanded
    after = run.move(0.5, hand_rates={"left_hand": np.eye(6)[axis]}).move(0.3).hands[0]
    assert after[:3] - before[:3] == pytest.approx(0.05 * np.eye(6)[axis, :3], abs=0.003)
    assert turn_between(before, after) == pytest.approx(0.25 * np.eye(6)[axis, 3:], abs=0.03)
    assert np.delete(run.commanded - joints, LEFT_ARM) == pytest.approx(0, abs=1e-6)


def test_elbow_that_a_leader_left_elsewhere_does_not_swing_when_jogging_begins(run):
    before = run.move(1, joints={"left_shoulder_yaw": 0.5, "left_forearm_roll": 1.0}, blend_s=0).commanded
    assert np.abs(run.move(0.5, hand_rates={"left_hand": (0.02, 0, 0, 0, 0, 0)}).commanded - before).max() < 0.01


def test_base_and_waist_follow_their_axes(run, profile):
    height = run.hands[0, 2]
    run.move(1, rates={"left": 1, "turn": -0.5, "rise": 1})
    assert twist_from_wheels(profile.base) @ run.commanded[22:] == pytest.approx([0, 0.2, -0.2], abs=1e-3)
    assert run.hands[0, 2] > height + 0.03


def test_clutch_is_relative_and_a_jump_in_tracking_moves_nothing(run):
    before = run.hands[1]
    for x in np.linspace(3, 3.06, 10):
        run.move(1 / 30, clutched={"right_hand": (x, 7, 1, *UPRIGHT)})
    assert run.run(0.3).hands[1, :3] - before[:3] == pytest.approx([0.06, 0, 0], abs=0.002)
    assert run.move(0, clutched={"right_hand": (3.06, 7.5, 1, *UPRIGHT)}).stays_still()
    assert run.move(0.1).move(0, clutched={"right_hand": (3.0, 7.5, 1, *UPRIGHT)}).stays_still()
    assert run.holder == "operator"


def test_clutched_hand_turns_about_the_bases_axes(run):
    tilted, before = pin.utils.rotate("x", 1.0), run.hands[0]
    for yaw in (0, 0.3):
        run.move(0.5, clutched={"left_hand": (0, 0, 0, *pin.Quaternion(pin.utils.rotate("z", yaw) @ tilted).coeffs())})
    assert turn_between(before, run.hands[0]) == pytest.approx([0, 0, 0.3], abs=0.01)


def test_slack_trigger_does_not_drop_what_the_gripper_holds(run):
    assert run.move(0.5, grips={"left_hand": 0.0}).commanded[GRIPPER] == pytest.approx(0.6, abs=0.01)
    assert run.move(1, grip_rates={"left_hand": 1}).commanded[GRIPPER] < 0.01
    assert run.move(0.5, grips={"left_hand": 0.0}).commanded[GRIPPER] < 0.01
    assert run.move(0.1, grips={"left_hand": 1.0}).move(0.5, grips={"left_hand": 0.0}).commanded[GRIPPER] > 0.69


def test_leader_blends_in_over_two_seconds(run):
    yaws = [run.move(0.5, joints={"head_yaw": 1.0}).commanded[4] for _ in range(5)]
    assert yaws == pytest.approx([0.16, 0.5, 0.84, 1, 1], abs=0.05)


def test_wild_values_stay_within_speed_and_range(run, profile):
    run.move(0.3, joints={"left_elbow": 1e9, "head_yaw": np.nan, "wheel_rear": np.inf}, blend_s=0)
    assert 0.2 < run.commanded[9] - profile.joints[9].home < 0.6 * 3 * 0.3
    assert run.commanded[[4, 24]] == pytest.approx(0) and run.loop.scene.world.judge.violations == 0


def test_jogging_into_a_zone_is_stopped_and_stores_up_nothing(robot):
    run = Operated(robot, Procedure.untimed("jog", "fold"), policy=False).press("take_over")
    lowest = run.move(4, hand_rates={"left_hand": (0, 0, -1, 0, 0, 0)}).hands[0, 2]
    assert "table" in run.runtime.limit and lowest > 0.72
    assert run.move(1, hand_rates={"left_hand": (0, 0, 1, 0, 0, 0)}).hands[0, 2] > lowest + 0.05


def test_takeover_stops_short_of_a_far_target_that_the_policy_had_set(robot, profile):
    far = np.append(profile.per_joint("home"), np.zeros(3)) + 1.4 * np.eye(25)[3]
    run = Operated(robot, planner=lambda _: np.tile(far, (50, 1)))
    assert run.runtime.targets.rows[1, 3] > 1.3
    assert run.press("take_over", 1.2).commanded[3] < 0.8 and run.stays_still()


def test_slow_motion_slows_an_operator_without_delaying_them(robot):
    run = Operated(robot, policy=False, speed=0.1).press("take_over")
    assert run.move(0.2, rates={"look_left": 1}).commanded[4] > 0.005
    assert run.run(1).commanded[4] == pytest.approx(0.6 * 0.1 * 1.2, abs=0.005)

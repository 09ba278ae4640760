import numpy as np
import pinocchio as pin
import pytest

from learning.inspection.waving import STILL_JOINT, states, wave
from x2w_hw.pose_check import PoseCheck
from x2w_proto.errors import InputError

REFERENCE = pin.SE3(pin.rpy.rpyToMatrix(0.1, -0.2, 2.5), np.array([0.3, -0.1, 0.5]))
TOOL = pin.SE3(pin.rpy.rpyToMatrix(3.0, 0.4, -1.2), np.array([0.0, 0.02, -0.12]))
HANDS = (slice(66, 73), slice(73, 80))


@pytest.fixture
def recorded(robot):
    return states(robot, wave(robot)[::8])


@pytest.fixture
def foreign(recorded):
    """In other frames at both ends, and with a little noise."""
    noise = np.random.default_rng(0)
    for state in recorded:
        for hand in HANDS:
            pose = REFERENCE * pin.XYZQUATToSE3(state[hand].astype(float)) * TOOL
            state[hand] = pin.SE3ToXYZQUAT(pose * pin.exp6(noise.normal(0, 1e-4, 6)))
    return recorded


def test_own_poses_agree_and_the_joints_that_prove_nothing_are_named(robot, recorded):
    check = PoseCheck(robot, recorded)
    assert check.agrees
    assert all(np.array_equal(fit.tool, np.eye(4)) for fit in check.fits)
    assert check.unchecked() == {
        "the data never moves them": [STILL_JOINT],
        "they move no recorded pose": ["head_yaw", "head_pitch", "left_gripper", "right_gripper"],
    }


def test_constant_offsets_are_fitted_and_are_no_fault(robot, foreign):
    check = PoseCheck(robot, foreign)
    assert check.agrees
    for fit in check.fits:
        np.testing.assert_allclose(fit.reference, REFERENCE.homogeneous, atol=3e-3)
        np.testing.assert_allclose(fit.tool, TOOL.homogeneous, atol=3e-3)


def test_poses_in_the_torso_s_frame_are_no_fault(robot, recorded):
    upright = recorded[:, :22].copy()
    upright[:, :4] = 0
    recorded[:, 66:80] = states(robot, upright)[:, 66:80]
    check = PoseCheck(robot, recorded)
    assert check.agrees and check.on_trunk


@pytest.mark.parametrize(
    ("columns", "sources", "sign", "explanation"),
    [
        ([19], [19], -1, ['the sign of "right_wrist_roll" is flipped']),
        ([7, 8], [8, 7], 1, ['"left_shoulder_roll" and "left_shoulder_yaw" are swapped']),
        ([*range(6, 20)], [*range(13, 20), *range(6, 13)], 1, ['the groups "left_arm" and "right_arm" are swapped']),
        ([9, 15], [9, 15], -1, ['the sign of "left_elbow" is flipped', 'the sign of "right_shoulder_yaw" is flipped']),
    ],
)
def test_slip_is_named_despite_the_offsets(robot, foreign, columns, sources, sign, explanation):
    foreign[:, columns] = sign * foreign[:, sources]
    check = PoseCheck(robot, foreign)
    assert not check.agrees
    assert sorted(slip.text for slip in check.slips) == explanation


def test_wrong_unit_is_a_mismatch_that_blames_no_joint(robot, recorded):
    recorded[:, 66:69] *= 1000
    check = PoseCheck(robot, recorded)
    assert (check.agrees, check.slips) == (False, [])


def test_data_without_poses_is_refused(robot, recorded):
    recorded[:, 66:80] = 0
    with pytest.raises(InputError, match="unit quaternion"):
        PoseCheck(robot, recorded)

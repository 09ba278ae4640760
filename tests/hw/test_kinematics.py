import numpy as np
import pytest

from x2w_hw.inverse_kinematics import solve_arms
from x2w_hw.wheels import twist_from_wheels, wheels_from_twist


@pytest.mark.parametrize("seed", range(5))
def test_inverse_kinematics_reaches_a_pose_with_the_arms_alone(robot, profile, seed):
    home = profile.per_joint("home")
    arms = np.array([joint.group.endswith("_arm") for joint in profile.joints])
    poses = robot.hand_poses(home + arms * np.random.default_rng(seed).uniform(-0.3, 0.3, len(home)))
    solution = solve_arms(robot, poses, home)
    reached = robot.hand_poses(solution)
    assert reached[:, :3] == pytest.approx(poses[:, :3], abs=0.002)
    assert np.abs((reached[:, 3:] * poses[:, 3:]).sum(axis=1)).min() > np.cos(0.15 / 2)
    assert (solution == home)[~arms].all()


def test_pose_out_of_reach_gives_joints_within_their_ranges(robot, profile):
    home, (lower, upper) = profile.per_joint("home"), profile.per_joint("range").T
    poses = robot.hand_poses(home)
    poses[:, 0] = 5.0
    solution = solve_arms(robot, poses, home)
    assert ((lower <= solution) & (solution <= upper)).all()
    assert robot.hand_poses(solution)[:, 0].min() > 0.85


def test_wheel_speeds_for_driving_forward_and_turning(profile):
    wheels = wheels_from_twist(profile.base)
    assert wheels @ [0.08, 0, 0] == pytest.approx([-(3**0.5) / 2, 3**0.5 / 2, 0], abs=1e-4)
    assert wheels @ [0, 0, 1] == pytest.approx([0.3 / 0.08] * 3, abs=1e-4)
    assert twist_from_wheels(profile.base) @ wheels == pytest.approx(np.eye(3))

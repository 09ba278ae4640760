"""Ways to drive a controller on ideal drives."""

import numpy as np

from x2w_hw.inverse_kinematics import solve_arms
from x2w_hw.wheels import wheels_from_twist
from x2w_proto.modes import Mode
from x2w_sim.hostile.trial import IdealRobot


def running(profile, task=None, start=None):
    robot = IdealRobot(profile, task, start)
    robot.try_go()
    assert robot.controller.mode is Mode.RUNNING
    return robot


def action(profile, twist=(0, 0, 0), pose=None, **joints):
    """Home, or `pose`, with some joints changed."""
    pose = profile.per_joint("home") if pose is None else pose.copy()
    for name, position in joints.items():
        pose[profile.layout.joints.index(name)] = position
    return np.concatenate([pose, wheels_from_twist(profile.base) @ twist])


def hands_at(model, *points):
    poses = model.hand_poses(home := model.profile.per_joint("home"))
    poses[:, :3] = points
    return solve_arms(model, poses, home)


def keep_asking(robot, target, seconds):
    """Returns the limits that were named."""
    named = set()
    for _ in range(round(30 * seconds)):
        robot.command(target)
        named.add(robot.controller.limit)
    return named - {""}


def wait(robot, seconds):
    for _ in range(round(1000 * seconds)):
        robot.tick()

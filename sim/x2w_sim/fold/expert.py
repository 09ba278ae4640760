"""A scripted expert. It reads the cloth's true place, and answers queries as a policy does."""

import numpy as np
import pinocchio as pin

from x2w_hw.inverse_kinematics import solve_arms
from x2w_hw.model import RobotModel
from x2w_proto.arrays import Array
from x2w_proto.rates import COMMAND_HZ
from x2w_runtime.query import Query
from x2w_sim.fold.scene import FoldScene

HAND_TILT = 0.6  # rad forward from straight down, which keeps the far corners in reach
GRASP_HEIGHT, RELEASE_HEIGHT, CLEAR_HEIGHT = 0.01, 0.022, 0.1  # m above the cloth
ARC_HEIGHT = 0.36  # of the cloth's side. At a half the cloth would be taut, and drag.
REACH_BASE_S, REACH_S_PER_M = 0.7, 2.8
GRIP_S, CARRY_S, RETREAT_S = 0.3, 1.8, 0.7
SHUT = 0.02  # rad from the gripper's stop


def _progress(duration_s: float) -> Array:
    """A column that rises evenly to 1, with a row for each tick."""
    ticks = np.arange(1, np.ceil(duration_s * COMMAND_HZ) + 1)
    return np.minimum(ticks / (duration_s * COMMAND_HZ), 1.0)[:, None]


def _ease(progress: Array) -> Array:
    return progress**2 * (3 - 2 * progress)


def _glide(start: Array, end: Array, duration_s: float) -> Array:
    return start + (end - start) * _ease(_progress(duration_s))


class ScriptedFolder:
    """Plans the whole fold at once, and again from the end of the prefix if the cloth is moved before the grasp."""

    def __init__(self, robot: RobotModel, scene: FoldScene, horizon: int) -> None:
        profile = robot.profile
        self._robot, self._scene, self._horizon = robot, scene, horizon
        self._home = profile.per_joint("home")
        self._grippers = [profile.layout.joints.index(hand.gripper) for hand in profile.hands]
        self._shut = profile.per_joint("range")[self._grippers, 0] + SHUT
        self._orientation = pin.Quaternion(pin.utils.rotate("y", -HAND_TILT)).coeffs()
        self._plan = np.empty((0, len(self._home)))
        self._plan_start = 0
        self._planned_for = scene.laid_out

    def __call__(self, query: Query) -> Array:
        joints = self._robot.profile.layout.joint_columns
        first_open = query.ticks_moved + len(query.prefix)
        if not len(query.prefix):
            self._replan(first_open, query.state[joints].astype(float), np.zeros_like(self._home))
        elif self._scene.laid_out is not self._planned_for:
            before, last = query.prefix[-2:, joints]
            self._replan(first_open, last, (last - before) * COMMAND_HZ)
        rows = np.arange(self._horizon) + query.ticks_moved - self._plan_start
        chunk = np.zeros((self._horizon, query.prefix.shape[1]))
        chunk[:, joints] = self._plan[np.clip(rows, 0, len(self._plan) - 1)]
        chunk[: len(query.prefix)] = query.prefix
        return chunk

    def _replan(self, first_row: int, start: Array, velocity: Array) -> None:
        self._plan_start, self._planned_for = first_row, self._scene.laid_out
        near, far = self._in_base_frame(self._planned_for[[0, -1]][:, [0, -1]])
        reach = self._reach(start, velocity, near)
        grasping = reach[-1].copy()
        grasping[self._grippers] = self._shut
        carry = self._carry(grasping, near, far)
        released = carry[-1].copy()
        released[self._grippers] = self._home[self._grippers]
        clear = self._arms_at(far, CLEAR_HEIGHT, released)
        phases = [reach, _glide(reach[-1], grasping, GRIP_S), carry, _glide(carry[-1], released, GRIP_S)]
        self._plan = np.concatenate([*phases, _glide(released, clear, RETREAT_S)])

    def _reach(self, start: Array, velocity: Array, corners: Array) -> Array:
        """A cubic in joint space that takes up the present velocity, bowed so that it comes down on the corners."""
        goal = self._arms_at(corners, GRASP_HEIGHT, self._home)
        distance = np.linalg.norm(self._robot.hand_poses(start)[:, :3] - corners, axis=1).max()
        duration_s = REACH_BASE_S + REACH_S_PER_M * distance
        progress = _progress(duration_s)
        bow = self._arms_at(corners, GRASP_HEIGHT + distance / 8, goal) - goal
        return (
            _glide(start, goal, duration_s)
            + velocity * duration_s * progress * (1 - progress) ** 2
            + bow * 16 * (progress * (1 - progress)) ** 2
        )

    def _carry(self, start: Array, near: Array, far: Array) -> Array:
        side = np.linalg.norm(far - near, axis=1).mean()
        rows = [start]
        for share in _ease(_progress(CARRY_S)[:, 0]):
            along = (1 - np.cos(np.pi * share)) / 2
            height = GRASP_HEIGHT + (RELEASE_HEIGHT - GRASP_HEIGHT) * share + ARC_HEIGHT * side * np.sin(np.pi * share)
            rows.append(self._arms_at(near + (far - near) * along, height, rows[-1]))
        return np.array(rows[1:])

    def _arms_at(self, points: Array, height: float, start: Array) -> Array:
        poses = np.hstack([points + np.array([0, 0, height]), np.tile(self._orientation, (len(points), 1))])
        return solve_arms(self._robot, poses, start)

    def _in_base_frame(self, points: Array) -> Array:
        x, y, yaw = self._scene.world.base_pose
        return (points - np.array([x, y, 0])) @ pin.utils.rotate("z", yaw)

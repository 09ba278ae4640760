"""Where parking leads, and when it is over. It plans no path: each joint heads for its place, within every limit."""

import numpy as np

from x2w_hw.profile import Profile
from x2w_proto.arrays import Array
from x2w_proto.local_messages import POSITION, VELOCITY

ARRIVED = 2e-3  # rad
STILL = 0.05  # of the parking speed
PATIENCE, GRACE_S = 1.5, 3.0


class Parking:
    SPEED = 0.15
    """Of each joint's limit."""

    def __init__(self, profile: Profile) -> None:
        self._pose, self._speeds = profile.per_joint("park_position"), self.SPEED * profile.per_joint("max_velocity")
        # A gripper that opened would drop what it holds.
        self._stays = [joint.name in profile.gripping_joints and joint.park is None for joint in profile.joints]
        self._joints = profile.layout.joint_columns
        self.deadline = 0.0

    def begin(self, now: float, positions: Array, rows: Array) -> None:
        """Fill the rows of targets."""
        positions = positions[self._joints]
        goal = np.where(self._stays, positions, self._pose)
        rows[:] = 0.0
        rows[:, self._joints] = goal
        self.deadline = now + GRACE_S + PATIENCE * float(np.max(np.abs(goal - positions) / self._speeds))

    def has_arrived(self, command: Array, rows: Array) -> bool:
        distance = np.abs(command[POSITION] - rows[0]).max()
        is_slow = (np.abs(command[VELOCITY, self._joints]) < STILL * self._speeds).all()
        return bool(distance < ARRIVED and is_slow and np.abs(command[VELOCITY]).max() < ARRIVED * 10)

"""Counts the commands that break a limit, from what reaches the drives. It shares no code with the controller."""

import numpy as np

from x2w_hw.profile import Profile
from x2w_proto.arrays import Array
from x2w_proto.compiled import compiled
from x2w_proto.local_messages import EFFORT, POSITION, VELOCITY, DriveCommand

TOLERANCE = 1e-4  # relative: a difference of two time stamps is only this exact after years of uptime
POSITION_TOLERANCE = 1e-9  # rad


class LimitJudge:
    def __init__(self, profile: Profile) -> None:
        self._ranges = profile.per_joint("range")
        self._ceilings = (1 + TOLERANCE) * np.array(
            [
                profile.per_drive("max_velocity", "max_wheel_velocity"),
                profile.per_drive("max_acceleration", "max_wheel_acceleration"),
                profile.per_drive("max_effort", "max_wheel_effort"),
            ]
        )
        self._previous = DriveCommand(profile.drive_count)
        self.violations = 0
        _breaks_limit(self._previous.values, self._previous.values, 1.0, self._ranges, self._ceilings)  # compiles

    def check(self, command: DriveCommand) -> None:
        elapsed_s = command.stamp - self._previous.stamp
        self.violations += _breaks_limit(command.values, self._previous.values, elapsed_s, self._ranges, self._ceilings)
        self._previous.buffer[:] = command.buffer


@compiled
def _breaks_limit(command: Array, previous: Array, elapsed_s: float, ranges: Array, ceilings: Array) -> bool:
    # Each test says what is allowed, so that NaN fails it.
    for drive in range(command.shape[1]):
        max_velocity, max_acceleration, max_effort = ceilings[:, drive]
        position, velocity = command[POSITION, drive], command[VELOCITY, drive]
        allowed = (
            abs(velocity) <= max_velocity
            and abs(velocity - previous[VELOCITY, drive]) <= max_acceleration * elapsed_s
            and abs(command[EFFORT, drive]) <= max_effort
        )
        if drive < len(ranges):
            allowed = (
                allowed
                and ranges[drive, 0] - POSITION_TOLERANCE <= position <= ranges[drive, 1] + POSITION_TOLERANCE
                and abs(position - previous[POSITION, drive]) <= max_velocity * elapsed_s
            )
        if not allowed:
            return True
    return False

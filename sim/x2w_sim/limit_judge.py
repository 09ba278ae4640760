"""Counts the commands that break a limit, from what reaches the drives. It shares no code with the controller."""

import math

import numpy as np

from x2w_hw.profile import Profile
from x2w_proto.arrays import Array
from x2w_proto.compiled import compiled
from x2w_proto.local_messages import EFFORT, POSITION, VELOCITY, DriveCommand
from x2w_proto.rates import CONTROL_PERIOD_S

LIMITED = ("velocity", "acceleration", "jerk", "effort")
TOLERANCE = 1e-4  # relative: a difference of two time stamps is only this exact after years of uptime
POSITION_TOLERANCE = 1e-9  # rad
AT_MEASURED_POSE = 5e-3  # rad


class LimitJudge:
    def __init__(self, profile: Profile) -> None:
        self._ranges = profile.per_joint("range")
        self._ceilings = (1 + TOLERANCE) * np.array(
            [profile.per_drive(f"max_{name}", f"max_wheel_{name}") for name in LIMITED]
        )
        self._previous = DriveCommand(profile.drive_count)
        self._accelerations = np.zeros(profile.drive_count)
        self._timeout_s = profile.drives.timeout_s or math.inf
        self.violations = 0
        self._breaks_limit(self._previous.values, 1.0, self._accelerations)  # compiles

    def check(self, command: DriveCommand, measured_positions: Array) -> None:
        elapsed_s = command.stamp - self._previous.stamp
        if elapsed_s > self._timeout_s and not command.values[VELOCITY].any():  # the drives have stopped meanwhile
            self._previous.values[VELOCITY] = 0.0
        self.violations += self._breaks_limit(command.values, elapsed_s, measured_positions)
        self._previous.buffer[:] = command.buffer

    def _breaks_limit(self, command: Array, elapsed_s: float, measured: Array) -> bool:
        previous = self._previous.values
        return _breaks_limit(command, previous, self._accelerations, elapsed_s, measured, self._ranges, self._ceilings)


@compiled
def _breaks_limit(
    command: Array,
    previous: Array,
    accelerations: Array,
    elapsed_s: float,
    measured: Array,
    ranges: Array,
    ceilings: Array,
) -> bool:
    allowed = True
    # Each test says what is allowed, so that NaN fails it.
    for drive in range(command.shape[1]):
        max_velocity, max_acceleration, max_jerk, max_effort = ceilings[:, drive]
        position, velocity = command[POSITION, drive], command[VELOCITY, drive]
        # After a gap, it is unknown how many commands the change was spread over.
        consecutive = elapsed_s < 1.5 * CONTROL_PERIOD_S
        acceleration = (velocity - previous[VELOCITY, drive]) / CONTROL_PERIOD_S if consecutive else math.nan
        allowed &= (
            abs(velocity) <= max_velocity
            and abs(velocity - previous[VELOCITY, drive]) <= max_acceleration * elapsed_s
            and not abs(acceleration - accelerations[drive]) > max_jerk * CONTROL_PERIOD_S
            and abs(command[EFFORT, drive]) <= max_effort
        )
        accelerations[drive] = acceleration
        # To be told to stay where it is moves no joint, however far that is from the last command.
        if drive < len(ranges) and not (velocity == 0 and abs(position - measured[drive]) < AT_MEASURED_POSE):
            allowed &= (
                ranges[drive, 0] - POSITION_TOLERANCE <= position <= ranges[drive, 1] + POSITION_TOLERANCE
                and abs(position - previous[POSITION, drive]) <= max_velocity * elapsed_s
            )
    return not allowed

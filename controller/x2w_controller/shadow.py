"""Drives for a rehearsal: a phantom robot starts at the real one's pose, and follows every command exactly."""

import math

from x2w_hw.drives import Drives
from x2w_hw.profile import Profile
from x2w_proto.local_messages import EFFORT, POSITION, VELOCITY, DriveCommand, DriveState


class ShadowDrives:
    """It never writes to `real`, whose silence and faults still stop the controller."""

    simulated = True

    def __init__(self, profile: Profile, real: Drives) -> None:
        self._real, self._joints = real, len(profile.joints)
        self._measured, self._phantom = DriveState(profile.drive_count), DriveState(profile.drive_count)

    @property
    def problem(self) -> str:
        return self._real.problem

    def read(self, state: DriveState) -> None:
        self._real.read(self._measured)
        state.buffer[:] = self._measured.buffer
        if self._phantom.stamp > -math.inf:
            state.values[:] = self._phantom.values

    def write(self, command: DriveCommand) -> None:
        phantom, joints = self._phantom, self._joints
        if phantom.stamp == -math.inf:
            phantom.values[:], phantom.stamp = self._measured.values, command.stamp
        phantom.values[POSITION, :joints] = command.values[POSITION, :joints]
        phantom.values[POSITION, joints:] += command.values[VELOCITY, joints:] * (command.stamp - phantom.stamp)
        phantom.values[VELOCITY:], phantom.stamp = command.values[VELOCITY : EFFORT + 1], command.stamp

    def close(self) -> None:
        self._real.close()

"""One control tick, as a function of the time and its inputs."""

import daqp
import numpy as np
import pinocchio as pin

from x2w_controller.tick import advance, pose_problem
from x2w_hw.model import RobotModel
from x2w_hw.profile import Profile
from x2w_proto.local_messages import (
    DAMPING,
    EFFORT,
    POSITION,
    STIFFNESS,
    VELOCITY,
    ControllerStatus,
    DriveCommand,
    DriveState,
    Mode,
    Targets,
)
from x2w_proto.rates import COMMAND_TIMEOUT_S, CONTROL_PERIOD_S

STATE_TIMEOUT_S = 0.25


class Controller:
    """Write `measured` and call `accept`; then `step` leaves the drives' next command in `command`."""

    def __init__(self, profile: Profile) -> None:
        drives, self._joints = profile.drive_count, len(profile.joints)
        self._robot = RobotModel(profile)
        self.mode = Mode.DISARMED
        self.measured = DriveState(drives)
        self.command = DriveCommand(drives)
        self.command.values[STIFFNESS, : self._joints] = profile.per_joint("stiffness")
        self.command.values[DAMPING] = profile.per_drive("damping", "wheel_damping")
        self._targets = Targets(drives)
        self._limits = np.array(
            [
                np.full(drives, -np.inf),
                np.full(drives, np.inf),
                profile.per_drive("max_velocity", "max_wheel_velocity"),
                profile.per_drive("max_acceleration", "max_wheel_acceleration"),
            ]
        )
        self._limits[:2, : self._joints] = profile.per_joint("range").T
        self._gradient, self._least, self._most = np.zeros((3, drives))
        self._motion = np.zeros((3, self._joints))
        self._motion_rows = tuple(self._motion)
        self._effort = self.command.values[EFFORT, : self._joints]
        self._solver = daqp.Model()
        self._solver.setup(np.eye(drives), self._gradient, np.zeros((0, drives)), self._most + 1, self._least - 1)
        self._move(0.0)  # compiles, or loads the compiled code, before anything is armed

    def accept(self, targets: Targets) -> None:
        if np.isfinite(targets.buffer).all() and targets.period_s > 0:
            self._targets.buffer[:] = targets.buffer

    def step(self, now: float) -> bool:
        """Whether there is a command to send. There is none until the drives have been heard."""
        fresh = now - self.measured.stamp < STATE_TIMEOUT_S
        if self.mode is Mode.DISARMED:
            if not fresh:
                return False
            self.command.values[POSITION, : self._joints] = self.measured.values[POSITION, : self._joints]
            self.command.values[VELOCITY] = 0.0
        if not fresh or self.mode is Mode.STOPPED:
            self.mode = Mode.STOPPED
        else:
            self.mode = Mode.RUNNING if abs(now - self._targets.stamp) < COMMAND_TIMEOUT_S else Mode.HOLDING
        self._move(now)
        return True

    def stop(self) -> None:
        """Brake, and ignore targets from now on."""
        if self.mode is not Mode.DISARMED:
            self.mode = Mode.STOPPED

    @property
    def at_rest(self) -> bool:
        return bool(np.abs(self.command.values[VELOCITY]).max() < 1e-9)

    def describe(self, status: ControllerStatus) -> None:
        status.stamp, status.mode = self.measured.stamp, self.mode
        status.measured[:] = self.measured.values
        status.commanded[: self._joints] = self.command.values[POSITION, : self._joints]
        status.commanded[self._joints :] = self.command.values[VELOCITY, self._joints :]

    def _move(self, now: float) -> None:
        following, targets, command = self.mode is Mode.RUNNING, self._targets, self.command.values
        period_s = targets.period_s
        phase = 1 + (now - CONTROL_PERIOD_S - targets.stamp) / period_s if following else 0.0
        pose_problem(
            following,
            targets.rows,
            phase,
            period_s,
            command,
            self._limits,
            self._joints,
            self._gradient,
            self._least,
            self._most,
        )
        self._solver.update(f=self._gradient, bupper=self._most, blower=self._least)
        acceleration, _, outcome, _ = self._solver.solve()
        if outcome < 0:
            acceleration = -command[VELOCITY] / CONTROL_PERIOD_S
        advance(acceleration, self._least, self._most, command, self._robot.slots, self._motion)
        robot = self._robot
        pin.rnea(robot.model, robot.data, *self._motion_rows).take(robot.slots, out=self._effort)
        self.command.stamp = now

"""The simulated robot in a scene, stepped at 1 kHz behind the drive protocol."""

import math

import mujoco
import numpy as np

from x2w_hw.profile import Profile
from x2w_hw.wheels import twist_from_wheels
from x2w_proto.arrays import Array
from x2w_proto.local_messages import DAMPING, EFFORT, POSITION, STIFFNESS, VELOCITY, DriveCommand, DriveState
from x2w_sim.actuation import apply_impedance, roll_base
from x2w_sim.limit_judge import LimitJudge
from x2w_sim.robot import PLANAR_JOINTS, PREFIX


class World:
    """Drives that have had no command yet, or none for their time-out, stop their wheels.

    After a time-out their joints hold or go limp, as the profile says.
    """

    def __init__(self, profile: Profile, spec: mujoco.MjSpec, joint_positions: Array, base_pose: Array) -> None:
        assert profile.base is not None
        self.profile = profile
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.judge = LimitJudge(profile)
        self.measured = DriveState(profile.drive_count)
        layout = profile.layout
        drives = [self.model.joint(PREFIX + name) for name in (*layout.joints, *layout.wheels)]
        self._slots = np.array([[drive.qposadr[0] for drive in drives], [drive.dofadr[0] for drive in drives]])
        planar = self.model.joint(PREFIX + PLANAR_JOINTS[0])
        self.base_pose: Array = self.data.qpos[planar.qposadr[0] :][: len(PLANAR_JOINTS)]
        """x, y and yaw: a live view."""
        self.base_pose[:] = base_pose
        self.data.qpos[self._slots[0, layout.joint_columns]] = joint_positions
        mujoco.mj_forward(self.model, self.data)

        self._command = DriveCommand(profile.drive_count)
        command = self._command.values
        command[POSITION, layout.joint_columns] = joint_positions
        command[EFFORT] = self.data.qfrc_bias[self._slots[1]]
        command[STIFFNESS, layout.joint_columns] = profile.per_joint("stiffness")
        command[DAMPING] = profile.per_drive("damping", "wheel_damping")
        self._timeout_s = profile.drives.timeout_s or math.inf
        # Views made once: each look-up through MuJoCo's bindings costs about as much as the arithmetic.
        max_effort = profile.per_drive("max_effort", "max_wheel_effort")
        qvel, forces = self.data.qvel, self.data.qfrc_applied
        self._impedance = (command, max_effort, self.data.qpos, qvel, self._slots, forces, self.measured.values)
        self.rolled_pose = base_pose.copy()
        """Where the tyres pull the base. To change it is to make the wheels skid."""
        self._rolling = (
            self.measured.values[VELOCITY, layout.wheel_columns],
            twist_from_wheels(profile.base),
            self.rolled_pose,
            self.base_pose,
            qvel[planar.dofadr[0] :],
            forces[planar.dofadr[0] :],
        )
        self._actuate()

    def read(self, state: DriveState) -> None:
        state.buffer[:] = self.measured.buffer

    def write(self, command: DriveCommand) -> None:
        self.judge.check(command, self.measured.values[POSITION])
        self._command.buffer[:] = command.buffer

    def step(self, now: float) -> None:
        """Measure at `now`, and advance by one control period."""
        if now - self._command.stamp > self._timeout_s:
            self._command.values[VELOCITY] = 0.0
            if self.profile.drives.on_timeout == "limp" and self._command.stamp > -math.inf:
                self._command.values[[EFFORT, STIFFNESS]] = 0.0
        self._actuate()
        self.measured.stamp = now
        mujoco.mj_step(self.model, self.data)

    def _actuate(self) -> None:
        apply_impedance(*self._impedance)
        roll_base(*self._rolling)

"""What the drives and the tyres do in one step."""

import math

from x2w_proto.arrays import Array, Indices
from x2w_proto.compiled import compiled
from x2w_proto.local_messages import DAMPING, EFFORT, POSITION, STIFFNESS, VELOCITY
from x2w_proto.rates import CONTROL_PERIOD_S

TYRE_STIFFNESS = (4e5, 4e5, 3e4)  # N/m along x and y, and N m/rad
TYRE_DAMPING = (8e3, 8e3, 5e2)


@compiled
def apply_impedance(
    command: Array, max_effort: Array, qpos: Array, qvel: Array, slots: Indices, forces: Array, measured: Array
) -> None:
    """`slots` has each drive's index in `qpos`, and in `qvel`."""
    for drive in range(command.shape[1]):
        position, velocity = qpos[slots[0, drive]], qvel[slots[1, drive]]
        effort = (
            command[EFFORT, drive]
            + command[STIFFNESS, drive] * (command[POSITION, drive] - position)
            + command[DAMPING, drive] * (command[VELOCITY, drive] - velocity)
        )
        effort = min(max(effort, -max_effort[drive]), max_effort[drive])
        forces[slots[1, drive]] = effort
        measured[POSITION, drive], measured[VELOCITY, drive], measured[EFFORT, drive] = position, velocity, effort


@compiled
def roll_base(
    wheel_velocities: Array, twist_from_wheels: Array, rolled: Array, qpos: Array, qvel: Array, forces: Array
) -> None:
    """Move `rolled`, the x, y and yaw to which the wheels have rolled, and pull the planar joint after it."""
    forward = leftward = turn = 0.0
    for wheel, velocity in enumerate(wheel_velocities):
        forward += twist_from_wheels[0, wheel] * velocity
        leftward += twist_from_wheels[1, wheel] * velocity
        turn += twist_from_wheels[2, wheel] * velocity
    cos, sin = math.cos(rolled[2]), math.sin(rolled[2])
    for axis, rate in enumerate((cos * forward - sin * leftward, sin * forward + cos * leftward, turn)):
        forces[axis] = TYRE_STIFFNESS[axis] * (rolled[axis] - qpos[axis]) + TYRE_DAMPING[axis] * (rate - qvel[axis])
        rolled[axis] += rate * CONTROL_PERIOD_S

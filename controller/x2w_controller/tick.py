"""The compiled halves of a tick: before the solver, and after it."""

from x2w_controller.joint_limits import acceleration_bounds
from x2w_controller.reference import VELOCITY_GAIN, following_acceleration, sample
from x2w_proto.arrays import Array, Indices
from x2w_proto.compiled import compiled
from x2w_proto.local_messages import POSITION, VELOCITY
from x2w_proto.rates import CONTROL_PERIOD_S as DT

LOWER, UPPER, MAX_VELOCITY, MAX_ACCELERATION = range(4)
"""The rows of `limits`."""


@compiled
def pose_problem(
    following: bool,
    rows: Array,
    phase: float,
    period_s: float,
    command: Array,
    limits: Array,
    joints: int,
    gradient: Array,
    least: Array,
    most: Array,
) -> None:
    """Fill in: minimise ½|a|² + gradient·a, with least ≤ a ≤ most, over every drive's acceleration a."""
    wheel_excess = 1.0
    for drive in range(command.shape[1]):
        position, velocity = command[POSITION, drive], command[VELOCITY, drive]
        lower, upper, max_velocity, max_acceleration = limits[:, drive]
        wanted = -VELOCITY_GAIN * velocity if abs(velocity) > max_acceleration * DT else -velocity / DT
        if following:
            value, rate, bend = sample(rows, drive, phase, period_s)
            if drive < joints:
                # The commanded velocity is that of the last step, so it belongs half a tick back.
                wanted = following_acceleration(
                    value - position, rate - bend * DT / 2 - velocity, bend, max_acceleration
                )
            else:
                wanted = (value - velocity) / DT
        if drive >= joints:
            wheel_excess = max(wheel_excess, abs(wanted) / max_acceleration)
        gradient[drive] = -wanted
        least[drive], most[drive] = acceleration_bounds(
            position, velocity, lower, upper, max_velocity, max_acceleration, DT
        )
    # One factor for all wheels, so that the base keeps its direction while it speeds up or brakes.
    gradient[joints:] /= wheel_excess


@compiled
def advance(acceleration: Array, least: Array, most: Array, command: Array, slots: Indices, motion: Array) -> None:
    """Step the command, and copy the joints' position, velocity and acceleration to `motion` in Pinocchio's order."""
    for drive in range(command.shape[1]):
        # The solver meets its bounds only to a tolerance.
        bounded = min(max(acceleration[drive], least[drive]), most[drive])
        command[VELOCITY, drive] += bounded * DT
        if drive < len(slots):
            command[POSITION, drive] += command[VELOCITY, drive] * DT
            motion[0, slots[drive]] = command[POSITION, drive]
            motion[1, slots[drive]] = command[VELOCITY, drive]
            motion[2, slots[drive]] = bounded

"""Position, velocity, acceleration and jerk limits: bounds on a joint's next acceleration, and a check of a stop."""

import math

from x2w_controller.motion.drives import ACCELERATION
from x2w_controller.motion.problem import ESCAPE_SPEED, Problem
from x2w_controller.motion.reference import closing_velocity, sample, velocity_gain
from x2w_controller.motion.tables import NO_LIMIT, Record, Table
from x2w_controller.motion.vectors import clamp
from x2w_proto.arrays import Array
from x2w_proto.compiled import compiled
from x2w_proto.local_messages import POSITION, VELOCITY
from x2w_proto.rates import CONTROL_PERIOD_S as DT

RANGE_MARGIN = 2e-4  # rad. The damper aims this far inside, so that a joint at its limit fails no stop.
NOTICEABLE = 0.01  # rad between target and command, from which the limit that causes it is named
ROUNDING = 1e-9


@compiled
def _most_towards(drive: Record, gap: float, velocity: float, lead_s: float) -> tuple[float, int]:
    """The largest acceleration towards an end of the range, by the law of `add_damper`, and what sets it."""
    lag_s = drive.ramp * DT
    gap = max(gap - RANGE_MARGIN, -ESCAPE_SPEED * (lead_s + lag_s))
    by_range = (gap - (lead_s + lag_s) * velocity) / (lead_s * lag_s)
    by_speed = velocity_gain(drive) * (drive.max_velocity - velocity)
    return (by_range, drive.range_label) if by_range < by_speed else (by_speed, drive.speed_label)


@compiled
def pose_joints(
    problem: Problem, drives: Table, motion: Array, rows: Array, phase: float, period_s: float, speed: float
) -> int:
    """Fill in each joint's goal and bounds, and name the limit behind the largest error.

    `problem.anchor` comes with the stop plan's accelerations. `speed` is a share of the velocity limits.
    """
    label, largest = NO_LIMIT, NOTICEABLE
    for index in range(problem.joints):
        drive = drives[index]
        position, velocity = motion[POSITION, index], motion[VELOCITY, index]
        # A joint outside its range is not pulled in by its target. Its damper brings it back, slowly.
        lower, upper = min(drive.lower, position), max(drive.upper, position)
        value, rate, bend = sample(rows[:, index], lower, upper, phase, period_s)
        # The commanded velocity is that of the last step, so it belongs half a tick back.
        asked = rate - bend * DT / 2 + closing_velocity(drive, value - position)
        allowed = clamp(asked, -speed * drive.max_velocity, speed * drive.max_velocity)
        # Far from its path a joint only heads for it: the path's own twists would make it shake.
        ahead = clamp(bend, -drive.max_acceleration, drive.max_acceleration) if allowed == asked else 0.0
        wanted = ahead + velocity_gain(drive) * (allowed - velocity)

        floor = max(-drive.max_acceleration, motion[ACCELERATION, index] - drive.max_jerk * DT)
        ceiling = min(drive.max_acceleration, motion[ACCELERATION, index] + drive.max_jerk * DT)
        up, up_label = _most_towards(drive, drive.upper - position, velocity, problem.lead_s[index])
        down, down_label = _most_towards(drive, position - drive.lower, -velocity, problem.lead_s[index])
        most = clamp(up, floor, ceiling)
        least = clamp(-down, floor, most)
        anchor = problem.anchor[index] = clamp(problem.anchor[index], least, most)
        problem.scale[index] = drive.max_acceleration
        problem.goal[index] = (wanted - anchor) / drive.max_acceleration
        problem.least[index] = (least - anchor) / drive.max_acceleration
        problem.most[index] = (most - anchor) / drive.max_acceleration

        cause, error = NO_LIMIT, abs(value - position)
        beyond = max(rows[1, index] - drive.upper, drive.lower - rows[1, index])
        if beyond > error:
            cause, error = drive.range_label, beyond
        elif up < min(wanted, ceiling) or -down > max(wanted, floor):
            cause = up_label if up < wanted else down_label
        elif not floor <= wanted <= ceiling:
            cause = drive.acceleration_label
        elif allowed != asked and period_s < math.inf:  # to a fixed goal, it is meant to go at its speed
            cause = drive.speed_label
        if cause != NO_LIMIT and error > largest:
            label, largest = cause, error
    return label


@compiled
def limit_broken_by_stop(drives: Table, motion: Array, plan: Array, rest: Array) -> int:
    """Whether a plan leaves a range or passes a speed limit. A joint that is outside may only go no further."""
    for index in range(len(drives)):
        drive = drives[index]
        start, velocity, half_ramp_s = plan[POSITION, index], plan[VELOCITY, index], drive.ramp * DT / 2
        # Each test says what is allowed, so that NaN fails it.
        if not abs(velocity + plan[ACCELERATION, index] * half_ramp_s) <= drive.max_velocity + ROUNDING:
            return drive.speed_label
        lower, upper = min(drive.lower, motion[POSITION, index]), max(drive.upper, motion[POSITION, index])
        # A drive that turns round does so within the first ramp, in which it goes no further than this.
        turning = start + velocity * half_ramp_s
        if not (lower <= turning <= upper and lower <= rest[POSITION, index] <= upper):
            return drive.range_label
    return NO_LIMIT

"""Position, velocity and acceleration limits, as bounds on one tick's acceleration."""

import math

from x2w_proto.compiled import compiled

BRAKING_SHARE = 0.9
"""Of the acceleration limit, planned for braking at a stop. The rest is slack for rounding and the discrete step."""


@compiled
def _fastest_towards(distance: float, max_velocity: float, max_acceleration: float, dt: float) -> float:
    """The highest speed from which a joint that moves by v·dt each tick can still stop within `distance`."""
    distance = max(distance, 0.0)
    half_step = BRAKING_SHARE * max_acceleration * dt / 2
    stoppable = math.sqrt(half_step**2 + 2 * BRAKING_SHARE * max_acceleration * distance) - half_step
    return min(max_velocity, stoppable, distance / dt)


@compiled
def acceleration_bounds(
    position: float,
    velocity: float,
    lower: float,
    upper: float,
    max_velocity: float,
    max_acceleration: float,
    dt: float,
) -> tuple[float, float]:
    """The interval is never empty, and a joint outside its range may only move back."""
    least = (-_fastest_towards(position - lower, max_velocity, max_acceleration, dt) - velocity) / dt
    most = (_fastest_towards(upper - position, max_velocity, max_acceleration, dt) - velocity) / dt
    return min(max(least, -max_acceleration), max_acceleration), min(max(most, -max_acceleration), max_acceleration)

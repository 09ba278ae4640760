"""The smooth path through the 30 Hz targets, and the acceleration that follows it."""

import math

from x2w_proto.arrays import Array
from x2w_proto.compiled import compiled

POSITION_GAIN = 25.0  # 1/s
VELOCITY_GAIN = 100.0  # 1/s. Four times the position gain damps the approach critically.
APPROACH_SHARE = 0.5
"""The share of a joint's acceleration limit with which it plans to stop at a distant target."""


@compiled
def sample(rows: Array, column: int, phase: float, period_s: float) -> tuple[float, float, float]:
    """Value, rate and acceleration of a quadratic B-spline on one column, `phase` rows after the first.

    It has no lag and a continuous rate, and never leaves the span of its rows. Past the last row it stands still.
    """
    last = len(rows) - 1
    phase = min(max(phase, 0.0), last + 0.5)
    nearest = min(int(phase + 0.5), last)
    before, here, after = rows[max(nearest - 1, 0), column], rows[nearest, column], rows[min(nearest + 1, last), column]
    offset = phase - nearest
    slope, bend = (after - before) / 2, before - 2 * here + after
    return (
        here + slope * offset + bend * (offset**2 / 2 + 1 / 8),
        (slope + bend * offset) / period_s,
        bend / period_s**2 if offset < 0.5 else 0.0,
    )


@compiled
def following_acceleration(
    position_error: float, velocity_error: float, path_acceleration: float, max_acceleration: float
) -> float:
    """The path's own acceleration, plus a correction that closes a gap no faster than the joint can then stop."""
    gap = abs(position_error)
    closing_speed = min(POSITION_GAIN * gap, math.sqrt(2 * APPROACH_SHARE * max_acceleration * gap))
    return path_acceleration + VELOCITY_GAIN * (velocity_error + math.copysign(closing_speed, position_error))

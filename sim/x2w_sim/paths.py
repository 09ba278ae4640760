"""Smooth moves for scripted experts, with a row for each tick."""

import numpy as np

from x2w_proto.arrays import Array
from x2w_proto.rates import COMMAND_HZ


def progress(duration_s: float) -> Array:
    """A column that rises evenly to 1."""
    ticks = np.arange(1, np.ceil(duration_s * COMMAND_HZ) + 1)
    return np.minimum(ticks / (duration_s * COMMAND_HZ), 1.0)[:, None]


def ease(share: Array) -> Array:
    return share**2 * (3 - 2 * share)


def glide(start: Array, end: Array, duration_s: float) -> Array:
    return start + (end - start) * ease(progress(duration_s))


def take_up(rows: Array, velocity: Array, duration_s: float) -> Array:
    """`rows`, which start from rest, starting at `velocity` instead. After `duration_s` they are unchanged."""
    share = np.minimum(np.arange(1, len(rows) + 1) / (duration_s * COMMAND_HZ), 1.0)[:, None]
    return rows + velocity * duration_s * share * (1 - share) ** 2

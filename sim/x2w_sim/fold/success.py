"""Whether a cloth is folded, from its geometry alone."""

import math

import numpy as np

from x2w_proto.arrays import Array

CORNER_GAP_M = 0.04
DRAG_M = 0.05
LAYER_GAP_M = 0.06
HEIGHT_M = 0.05
SPREAD_SHARE = 0.75


def fold_fault(cloth: Array, laid_out: Array) -> str:
    """What is wrong with the fold, or nothing. Both grids are rows from near to far × columns × xyz."""
    corner_gap = max(math.dist(cloth[0, side], cloth[-1, side]) for side in (0, -1))
    if not corner_gap <= CORNER_GAP_M:
        return f"a near corner is {100 * corner_gap:.1f} cm from its partner"
    drag = np.linalg.norm(cloth[-1] - laid_out[-1], axis=-1).max()
    if drag > DRAG_M:
        return f"the far edge was dragged {100 * drag:.1f} cm"
    # The corners can meet while the cloth between them is a heap.
    middle = len(cloth) // 2
    layer_gap = np.linalg.norm(cloth - cloth[::-1], axis=-1).max()
    height = (cloth - laid_out)[..., 2].max()
    if layer_gap > LAYER_GAP_M or height > HEIGHT_M or _area(cloth[middle:]) < SPREAD_SHARE * _area(laid_out[middle:]):
        return "the cloth is crumpled"
    return ""


def _area(grid: Array) -> float:
    """Of the outline, seen from above."""
    x, y, _ = np.concatenate([grid[0], grid[:, -1], grid[-1, ::-1], grid[::-1, 0]]).T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)

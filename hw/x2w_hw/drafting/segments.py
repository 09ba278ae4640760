"""Distances between points and segments. Coordinates are on the last axis, and the others broadcast."""

import numpy as np

from x2w_proto.arrays import Array

TINY = 1e-18  # m², so that a segment may be a point


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("...i,...i->...", first, second)


def point_distance(points: Array, start: Array, end: Array) -> Array:
    along, offset = end - start, points - start
    offset = offset - np.clip(_dot(offset, along) / (_dot(along, along) + TINY), 0, 1)[..., None] * along
    return np.sqrt(_dot(offset, offset))


def segment_distance(start: Array, end: Array, other_start: Array, other_end: Array) -> Array:
    """Takes the lines' closest approach, and clamps it to one segment, the other, and the first again."""
    u, v, w = end - start, other_end - other_start, start - other_start
    uu, vv, uv, uw, vw = _dot(u, u) + TINY, _dot(v, v) + TINY, _dot(u, v), _dot(u, w), _dot(v, w)
    s = np.clip((uv * vw - vv * uw) / np.maximum(uu * vv - uv**2, TINY**2), 0, 1)
    t = np.clip((uv * s + vw) / vv, 0, 1)
    s = np.clip((uv * t - uw) / uu, 0, 1)
    between = w + s[..., None] * u - t[..., None] * v
    return np.sqrt(_dot(between, between))

"""Three-vectors as tuples, which compiled code keeps in registers. A NumPy expression would allocate."""

import math

from x2w_proto.arrays import Array
from x2w_proto.compiled import compiled

Vector = tuple[float, float, float]


@compiled
def load(values: Array) -> Vector:
    return values[0], values[1], values[2]


@compiled
def store(values: Array, vector: Vector) -> None:
    values[0], values[1], values[2] = vector


@compiled
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@compiled
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@compiled
def along(start: Vector, direction: Vector, amount: float) -> Vector:
    return start[0] + direction[0] * amount, start[1] + direction[1] * amount, start[2] + direction[2] * amount


@compiled
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@compiled
def turned(axes: Array, local: Vector) -> Vector:
    """A direction in a frame's parent. The first three rows of `axes` are the frame's x, y and z."""
    return along(along(times(load(axes[0]), local[0]), load(axes[1]), local[1]), load(axes[2]), local[2])


@compiled
def placed(frame: Array, local: Vector) -> Vector:
    """A point in a frame's parent. The fourth row of `frame` is its origin."""
    return along(load(frame[3]), turned(frame, local), 1.0)


@compiled
def clamp(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)

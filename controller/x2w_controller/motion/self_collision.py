"""Distances between two of the robot's capsules, and the dampers that keep them apart."""

from collections.abc import Iterator

from x2w_controller.motion.kinematics import Skeleton, add_point_slope
from x2w_controller.motion.problem import Problem, add_damper
from x2w_controller.motion.tables import Record, Table
from x2w_controller.motion.vectors import Vector, along, clamp, dot, length, load, minus, times
from x2w_hw.sections import Collision
from x2w_proto.arrays import Array
from x2w_proto.compiled import compiled

TINY = 1e-12
PARALLEL = 0.9  # the cosine above which the nearest points can leap from one end to the other


def capsule_pairs(collision: Collision, skeleton: Skeleton) -> Iterator[tuple[int, int, str]]:
    """Each pair once, with its label. Capsules that no joint separates are left out."""
    seen = set()
    numbered = list(enumerate(collision.capsules))
    bodies = skeleton.capsules["body"]
    for first, capsule in numbered:
        others = set(collision.pairs.get(capsule.part, ()))
        for second, other in numbered:
            if other.part in others and bodies[first] != bodies[second] and (second, first) not in seen:
                seen.add((first, second))
                yield first, second, f"{capsule.part} near {other.part}"


@compiled
def _nearest_on(segment: Array, point: Vector) -> Vector:
    start = load(segment[0])
    span = minus(load(segment[1]), start)
    return along(start, span, clamp(dot(minus(point, start), span) / (dot(span, span) + TINY), 0.0, 1.0))


@compiled
def _nearest_points(first: Array, second: Array) -> tuple[Vector, Vector]:
    start, other_start = load(first[0]), load(second[0])
    span, other_span = minus(load(first[1]), start), minus(load(second[1]), other_start)
    offset = minus(other_start, start)
    shared, other_squared = dot(span, other_span), dot(other_span, other_span)
    skew = dot(span, span) * other_squared - shared**2
    share = (dot(offset, span) * other_squared - dot(offset, other_span) * shared) / skew if skew > TINY else 0.0
    # From the nearest points of the two lines, one projection each way finds those of the segments.
    other = _nearest_on(second, along(start, span, clamp(share, 0.0, 1.0)))
    return _nearest_on(first, other), other


@compiled
def pair_gap(pair: Record, capsules: Table, ends: Array, far: float) -> float:
    """Between the two surfaces. Beyond `far` it may be too small, which saves most of the work."""
    halves = capsules[pair.first].half_length + capsules[pair.second].half_length
    rough = length(minus(load(ends[pair.first, 2]), load(ends[pair.second, 2]))) - halves - pair.radius
    if rough > far:
        return rough
    point, other = _nearest_points(ends[pair.first], ends[pair.second])
    return length(minus(point, other)) - pair.radius


@compiled
def damp_pair(
    problem: Problem, drives: Table, motion: Array, skeleton: Skeleton, ends: Array, pair: Record, clearance: float
) -> None:
    """At the nearest points and, if the capsules lie side by side, at their ends too."""
    first, second = ends[pair.first], ends[pair.second]
    span, other_span = minus(load(first[1]), load(first[0])), minus(load(second[1]), load(second[0]))
    side_by_side = dot(span, other_span) ** 2 > PARALLEL**2 * dot(span, span) * dot(other_span, other_span)
    nearest, nearest_other = point, other = _nearest_points(first, second)
    for place in range(5 if side_by_side else 1):
        if place:
            end = load(first[place - 1] if place < 3 else second[place - 3])
            point, other = (end, _nearest_on(second, end)) if place < 3 else (_nearest_on(first, end), end)
            if length(minus(point, nearest)) + length(minus(other, nearest_other)) < clearance:
                continue
        distance = length(minus(point, other))
        if distance - pair.radius > pair.gap + clearance:
            continue
        away = times(minus(point, other), 1 / (distance + TINY))
        problem.slope[:] = 0.0
        add_point_slope(skeleton, skeleton.capsules[pair.first].body, point, away, problem.slope)
        add_point_slope(skeleton, skeleton.capsules[pair.second].body, other, times(away, -1.0), problem.slope)
        add_damper(problem, drives, motion, distance - pair.radius - clearance, pair.label)

"""Which sub-tasks are done, from geometry alone."""

import math

from x2w_proto.arrays import Array
from x2w_sim.laundry.furniture import OpenBox

AT_BASKET, PICKED_UP, AT_WASHER, PUT_IN = range(1, 5)
SUBTASK_COUNT = PUT_IN
UNFINISHED = (
    "the robot has not reached the basket",
    "the garment has not been lifted out of the basket",
    "the garment has not been carried to the washer",
    "the garment does not lie in the washer",
)
"""By the number of sub-tasks done."""
ARRIVED_M, FACING = 0.95, math.radians(20)
ON_FLOOR_M = 0.03


def range_and_bearing(base_pose: Array, point: Array) -> tuple[float, float]:
    """The bearing is positive to the left."""
    dx, dy = point[0] - base_pose[0], point[1] - base_pose[1]
    return math.hypot(dx, dy), math.remainder(math.atan2(dy, dx) - base_pose[2], math.tau)


def has_arrived(base_pose: Array, box: OpenBox) -> bool:
    distance, bearing = range_and_bearing(base_pose, box.centre)
    return distance <= ARRIVED_M and abs(bearing) <= FACING


def is_over(garment: Array, box: OpenBox) -> bool:
    """Whether all its vertices are within the opening, seen from above."""
    return bool(box.beyond_opening(garment).max() <= box.wall / 2)


def is_on_floor(garment: Array) -> bool:
    return bool(garment[:, 2].min() < ON_FLOOR_M)


def last_passed(base_pose: Array, garment: Array, is_held: bool, basket: OpenBox, washer: OpenBox) -> int:
    """The last sub-task whose check passes at this instant, counted from 1, or 0."""
    if not is_held and garment[:, 2].max() < washer.rim and is_over(garment, washer):
        return PUT_IN
    if is_held and garment[:, 2].min() > basket.rim:
        return AT_WASHER if has_arrived(base_pose, washer) else PICKED_UP
    return AT_BASKET if has_arrived(base_pose, basket) else 0

"""The velocities that the scripted expert wants of the base and the joints."""

import math
from collections.abc import Iterable

import numpy as np

from x2w_proto.arrays import Array
from x2w_sim.laundry.furniture import OpenBox
from x2w_sim.laundry.success import range_and_bearing
from x2w_sim.steering import LAG_S, Pace

BASE_RADIUS, BASE_CLEARANCE = 0.27, 0.06  # m


DRIVING, TURNING = Pace(0.4, 0.35, 3.5), Pace(0.8, 1.0, 3.5)  # m and rad
MOVING = Pace(0.45, 1.2, 5.0)  # in seconds at a joint's largest velocity


def joint_velocity(error: Array, velocity: Array, max_velocity: Array) -> Array:
    """The wanted one, with which all these joints arrive together."""
    error = error - velocity * LAG_S
    distance = np.abs(error / max_velocity).max()
    return error * MOVING.speed(distance) / distance if distance else error


def base_twist(pose: Array, twist: Array, point: Array, stand_off: float, furniture: Iterable[OpenBox]) -> Array:
    """The wanted one, which faces `point` from `stand_off` away and slides round any furniture in between."""
    ahead = rolled(pose, twist, LAG_S)
    distance, bearing = range_and_bearing(ahead, point)
    velocity = DRIVING.speed(distance - stand_off) * (point[:2] - ahead[:2]) / distance
    for box in furniture:
        way = box.way_to(ahead)
        if gap := math.hypot(*way):
            excess = float(velocity @ way) / gap - DRIVING.speed(gap - BASE_RADIUS - BASE_CLEARANCE)
            velocity -= max(excess, 0.0) * way / gap
    return np.array([*turned(velocity, -ahead[2]), TURNING.speed(bearing)])


def rolled(pose: Array, twist: Array, duration_s: float) -> Array:
    return pose + duration_s * np.array([*turned(twist, pose[2] + twist[2] * duration_s / 2), twist[2]])


def turned(vector: Array, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * vector[0] - sin * vector[1], sin * vector[0] + cos * vector[1]

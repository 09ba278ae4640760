"""Omni-wheel kinematics. A twist is the base's forward and leftward speed (m/s) and its turn rate (rad/s)."""

import numpy as np

from x2w_hw.sections import Base
from x2w_proto.arrays import Array


def wheels_from_twist(base: Base) -> Array:
    """The matrix that gives wheel velocities (rad/s). A wheel turns with the ground's speed along its heading."""
    rows = []
    for wheel in base.wheels:
        (x, y), cos, sin = wheel.position, np.cos(wheel.heading), np.sin(wheel.heading)
        rows.append([cos, sin, x * sin - y * cos])
    return np.array(rows) / base.wheel_radius


def twist_from_wheels(base: Base) -> Array:
    return np.linalg.pinv(wheels_from_twist(base))

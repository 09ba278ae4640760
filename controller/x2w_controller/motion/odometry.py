"""Where the base is, from its wheels. A base pose is x, y and yaw in the odometry frame."""

import math

from x2w_controller.motion.vectors import Vector, along, load
from x2w_proto.arrays import Array
from x2w_proto.compiled import compiled


@compiled
def twist_of(wheel_twists: Array, wheels: Array) -> Vector:
    """`wheel_twists` has a row for each wheel: the base's twist when that wheel alone turns at 1 rad/s."""
    twist = (0.0, 0.0, 0.0)
    for wheel in range(len(wheels)):
        twist = along(twist, load(wheel_twists[wheel]), wheels[wheel])
    return twist


@compiled
def rolled(pose: Vector, wheel_twists: Array, wheel_angles: Array) -> Vector:
    """The pose after the wheels have turned by these angles at a constant ratio, which makes an arc."""
    forward, leftward, turn = twist_of(wheel_twists, wheel_angles)
    chord = 2 * math.sin(turn / 2) / turn if turn else 1.0
    cos, sin = chord * math.cos(pose[2] + turn / 2), chord * math.sin(pose[2] + turn / 2)
    return pose[0] + cos * forward - sin * leftward, pose[1] + sin * forward + cos * leftward, pose[2] + turn

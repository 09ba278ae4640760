"""Where the capsules are, in the base's frame, from the tree that Pinocchio built.

A tick needs several poses. Reading one back through Pinocchio's bindings costs several times what computing it here
does. Each joint's frame is turned so that its axis is z.
"""

import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from x2w_controller.motion.tables import Table, table
from x2w_controller.motion.vectors import Vector, along, cross, dot, load, minus, placed, store, times, turned
from x2w_hw.model import RobotModel
from x2w_proto.arrays import Array
from x2w_proto.compiled import compiled

BASE = 0
BODY_COLUMNS = {"parent": int, "drive": int, "slides": bool, "mount": (float, (4, 3))}
CAPSULE_COLUMNS = {"body": int, "start": (float, 3), "end": (float, 3), "radius": float, "half_length": float}


class Skeleton(NamedTuple):
    bodies: Table
    """The base, then what each joint moves, parents first."""
    capsules: Table
    frames: Array
    """Of the pose that was placed last. Each body has rows of x, y, z and origin."""


def build_skeleton(robot: RobotModel) -> Skeleton:
    model, drives = robot.model, np.argsort(robot.slots)
    turns = [pin.SE3.Identity()]
    bodies: list[dict[str, object]] = [{}]
    for joint in range(1, model.njoints):
        slot = model.idx_vs[joint]
        screw = pin.computeJointJacobian(model, robot.data, pin.neutral(model), joint).reshape(6, -1)[:, slot]
        slides = not screw[3:].any()
        axis = screw[:3] if slides else screw[3:]
        turns.append(pin.SE3(pin.Quaternion.FromTwoVectors(np.array([0.0, 0.0, 1.0]), axis).matrix(), np.zeros(3)))
        mount = turns[model.parents[joint]].inverse() * model.jointPlacements[joint] * turns[joint]
        bodies.append(
            {"parent": model.parents[joint], "drive": drives[slot], "slides": slides, "mount": mount.np[:3].T}
        )
    capsules = []
    for capsule in robot.profile.collision.capsules:
        link = model.frames[model.getFrameId(capsule.link, pin.FrameType.BODY)]
        to_body = turns[link.parentJoint].inverse() * link.placement
        capsules.append(
            {
                "body": link.parentJoint,
                "start": to_body.act(np.array(capsule.start)),
                "end": to_body.act(np.array(capsule.end)),
                "radius": capsule.radius,
                "half_length": math.dist(capsule.start, capsule.end) / 2,
            }
        )
    frames = np.tile(np.eye(4, 3), (len(bodies), 1, 1))
    return Skeleton(table(BODY_COLUMNS, bodies), table(CAPSULE_COLUMNS, capsules), frames)


@compiled
def place(skeleton: Skeleton, positions: Array, ends: Array) -> None:
    """Write each capsule's start, end and middle to `ends`."""
    frames = skeleton.frames
    for index in range(1, len(skeleton.bodies)):
        body = skeleton.bodies[index]
        parent, position = frames[body.parent], positions[body.drive]
        x, y = turned(parent, load(body.mount[0])), turned(parent, load(body.mount[1]))
        z, origin = turned(parent, load(body.mount[2])), placed(parent, load(body.mount[3]))
        if body.slides:
            origin = along(origin, z, position)
        else:
            cos, sin = math.cos(position), math.sin(position)
            x, y = along(times(x, cos), y, sin), along(times(y, cos), x, -sin)
        store(frames[index, 0], x)
        store(frames[index, 1], y)
        store(frames[index, 2], z)
        store(frames[index, 3], origin)
    for index in range(len(skeleton.capsules)):
        capsule = skeleton.capsules[index]
        start, end = placed(frames[capsule.body], load(capsule.start)), placed(frames[capsule.body], load(capsule.end))
        store(ends[index, 0], start)
        store(ends[index, 1], end)
        store(ends[index, 2], times(along(start, end, 1.0), 0.5))


@compiled
def add_point_slope(skeleton: Skeleton, body: int, point: Vector, direction: Vector, slope: Array) -> None:
    """Add how fast each joint moves a body's point along a direction: one row of its Jacobian."""
    while body != BASE:
        joint, axis = skeleton.bodies[body], load(skeleton.frames[body, 2])
        velocity = axis if joint.slides else cross(axis, minus(point, load(skeleton.frames[body, 3])))
        slope[joint.drive] += dot(direction, velocity)
        body = joint.parent

"""Grippers that hold cloth. A pinch is a constraint, since friction on a sheet this coarse would slip."""

import mujoco
import numpy as np

from x2w_hw.profile import Profile
from x2w_hw.sections import Hand
from x2w_proto.arrays import Array
from x2w_proto.local_messages import POSITION
from x2w_sim.cloth_world import ClothWorld
from x2w_sim.robot import PREFIX
from x2w_sim.world import World

REACH_M = 0.03
CLOSED_BELOW, OPEN_ABOVE = 0.3, 0.45
"""Shares of the gripper's range. The gap between them keeps a trembling gripper from letting go."""


def add_pinch(spec: mujoco.MjSpec, hand: Hand, any_vertex: str) -> None:
    spec.add_equality(
        name=hand.name,
        type=mujoco.mjtEq.mjEQ_CONNECT,
        objtype=mujoco.mjtObj.mjOBJ_BODY,
        name1=any_vertex,
        name2=PREFIX + hand.frame,
        active=False,
        solref=(0.01, 1),
    )


class Pinch:
    """As it closes, a gripper takes the nearest vertex within reach, just where that is. A shut one takes nothing."""

    def __init__(self, world: World, cloth: ClothWorld, hand: Hand, reach_m: float = REACH_M) -> None:
        self._measured, self._cloth, self._reach_m = world.measured, cloth, reach_m
        self._constraint = cloth.model.equality(hand.name).id
        self._body = cloth.data.body(PREFIX + hand.frame)
        self.point: Array = self._body.xpos
        """Between the fingertips: a live view."""
        self._column, self._lower, self._upper = _gripper(world.profile, hand)
        self._closed, self._vertex = False, 0

    @property
    def holding(self) -> bool:
        return bool(self._cloth.data.eq_active[self._constraint])

    @property
    def is_closed(self) -> bool:
        return self._closed

    def holds(self, vertex: int) -> bool:
        return self.holding and self._vertex == vertex

    def slip(self) -> None:
        """The gripper stays shut."""
        self._cloth.data.eq_active[self._constraint] = False

    def update(self, vertices: Array) -> None:
        opening = (self._measured.values[POSITION, self._column] - self._lower) / (self._upper - self._lower)
        if self._closed and opening > OPEN_ABOVE:
            self._closed = self._cloth.data.eq_active[self._constraint] = False
        elif not self._closed and opening < CLOSED_BELOW:
            self._closed = True
            offsets = vertices - self.point
            distances = np.linalg.norm(offsets, axis=1)
            nearest = int(distances.argmin())
            if distances[nearest] <= self._reach_m:
                self._take(nearest, offsets[nearest])

    def _take(self, vertex: int, offset: Array) -> None:
        model, self._vertex = self._cloth.model, vertex
        model.eq_obj1id[self._constraint] = model.flex_vertbodyid[vertex]
        model.eq_data[self._constraint, :3] = 0.0
        model.eq_data[self._constraint, 3:6] = offset @ self._body.xmat.reshape(3, 3)
        self._cloth.data.eq_active[self._constraint] = True


def _gripper(profile: Profile, hand: Hand) -> tuple[int, float, float]:
    column = profile.layout.joints.index(hand.gripper)
    return column, *profile.joints[column].range

"""The basket and the top-loading washer. Each is an open box on the floor."""

import math
from dataclasses import dataclass

import numpy as np

from x2w_proto.arrays import Array
from x2w_sim.cloth import spaced
from x2w_sim.robot import CLOTH_CONTACT, HIDDEN_GROUP, ROBOT_CONTACT

SOFT_DEPTH = 0.05
"""How far fingers may press into what lies in a box, before they meet its bottom."""
LID_HEIGHT = 0.3
HARD, SOFT, UNFELT = ROBOT_CONTACT | CLOTH_CONTACT, CLOTH_CONTACT, 0
WICKER, LINEN = (0.5, 0.32, 0.14), (0.85, 0.82, 0.74)
ENAMEL, DRUM, LID = (0.97, 0.97, 0.97), (0.2, 0.2, 0.22), (0.1, 0.35, 0.9)


@dataclass(frozen=True)
class OpenBox:
    """Its own x axis runs from its front to its back. Lengths are in m."""

    x: float
    y: float
    turn: float
    half_opening: tuple[float, float]
    wall: float
    floor: float
    """The height at which a garment lies in it."""
    rim: float

    @property
    def centre(self) -> Array:
        return np.array([self.x, self.y])

    @property
    def axes(self) -> Array:
        cos, sin = math.cos(self.turn), math.sin(self.turn)
        return np.array([[cos, sin], [-sin, cos]])

    def beyond_opening(self, points: Array) -> Array:
        """How far each point is outside the opening, seen from above. Inside, it is negative."""
        return (np.abs((points[..., :2] - self.centre) @ self.axes.T) - self.half_opening).max(axis=-1)

    def way_to(self, point: Array) -> Array:
        """From a point on the floor to the nearest of the box."""
        axes, half = self.axes, np.add(self.half_opening, self.wall)
        local = axes @ (point[:2] - self.centre)
        return (np.minimum(np.maximum(local, -half), half) - local) @ axes


def basket_at(x: float, y: float, turn: float) -> OpenBox:
    return OpenBox(x, y, turn, half_opening=(0.2, 0.26), wall=0.02, floor=0.3, rim=0.4)


def washer_at(x: float, y: float, turn: float) -> OpenBox:
    return OpenBox(x, y, turn, half_opening=(0.23, 0.23), wall=0.04, floor=0.35, rim=0.65)


def furniture_mjcf(basket: OpenBox, washer: OpenBox) -> str:
    (depth, width), wall = washer.half_opening, washer.wall
    lid = _block(washer, (depth + 0.75 * wall, 0), (wall / 4, width), (washer.rim, washer.rim + LID_HEIGHT), LID, HARD)
    # A dark lining, so that the opening stands out from wherever it is seen.
    lining = _walls(washer, (depth - 0.002, width - 0.002), 0.002, (washer.floor, washer.rim - 0.002), DRUM, UNFELT)
    return _open_box(basket, WICKER, LINEN) + _open_box(washer, ENAMEL, DRUM) + lid + lining


def _open_box(box: OpenBox, outside: tuple[float, ...], inside: tuple[float, ...]) -> str:
    bottom = box.floor - SOFT_DEPTH
    return (
        _walls(box, box.half_opening, box.wall, (0, box.rim), outside, HARD)
        + _block(box, (0, 0), box.half_opening, (bottom - box.wall, bottom), (), ROBOT_CONTACT)
        + _block(box, (0, 0), box.half_opening, (bottom, box.floor), inside, SOFT)
    )


def _walls(
    box: OpenBox,
    half: tuple[float, float],
    wall: float,
    heights: tuple[float, float],
    colour: tuple[float, ...],
    contact: int,
) -> str:
    depth, width = half
    return "".join(
        _block(box, (side * (depth + wall / 2), 0), (wall / 2, width + wall), heights, colour, contact)
        + _block(box, (0, side * (width + wall / 2)), (depth, wall / 2), heights, colour, contact)
        for side in (-1, 1)
    )


def _block(
    box: OpenBox,
    middle: tuple[float, float],
    half: tuple[float, float],
    heights: tuple[float, float],
    colour: tuple[float, ...],
    contact: int,
) -> str:
    """Placed in the box's own frame. Without a colour it is not drawn."""
    low, high = heights
    look = f'rgba="{spaced(colour)} 1"' if colour else f'group="{HIDDEN_GROUP}"'
    return (
        f'<geom type="box" pos="{spaced(box.centre + middle @ box.axes)} {(low + high) / 2}" {look} contype="0" '
        f'size="{spaced(half)} {(high - low) / 2}" euler="0 0 {math.degrees(box.turn)}" conaffinity="{contact}"/>'
    )

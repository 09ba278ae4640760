"""What a seed decides: the cloth, the table and its light, the robot's start, and any mishap."""

import colorsys
from dataclasses import dataclass, replace

import numpy as np

from x2w_hw.profile import Profile
from x2w_proto.arrays import Array
from x2w_sim.robot import Light, draw_light, draw_start
from x2w_sim.scenario import Variation

TABLE_HEIGHT = 0.75
CLOTH_CENTRE = (0.6, 0.0)
CLOTH_SIDE = 0.26
MOVE_SPREAD = np.array([0.05, 0.05, np.radians(10)])
MOVE_DISTANCES = (0.07, 0.25)  # m
MISHAP_SHARE = 1 / 3
"""Of hard episodes. Half are slips, and half are pushes."""
SLIP_DISTANCES = (0.15, 0.6)  # of the cloth's side
TABLE_HEIGHT_SPREAD = 0.015


@dataclass(frozen=True)
class Spreads:
    """Each is ±. A pose is x, y and a turn."""

    placement: Array
    side: float
    base_pose: Array
    arm: float
    body: float
    """Both in rad from home."""


SPREADS = {
    "plain": Spreads(np.array([0.08, 0.08, np.radians(20)]), 0.15, np.array([0.02, 0.02, np.radians(3)]), 0.1, 0.02),
    "hard": Spreads(np.array([0.12, 0.12, np.radians(35)]), 0.25, np.array([0.03, 0.03, np.radians(5)]), 0.15, 0.03),
}


@dataclass(frozen=True)
class ClothMove:
    hands_within: float
    """The cloth is moved when both hands have come this near to their corners."""
    placement: Array


@dataclass(frozen=True)
class Slip:
    hand: int
    carried: float
    """The corner drops from the shut gripper when it has been carried this far, in m."""


@dataclass(frozen=True)
class FoldSetup:
    placement: Array
    """The cloth's x and y from its usual centre, and its turn."""
    side: float
    colour: tuple[float, float, float]
    base_pose: Array
    joint_positions: Array
    move: ClothMove | None
    slip: Slip | None = None
    table_height: float = TABLE_HEIGHT
    table_colour: tuple[float, float, float] = (0.62, 0.58, 0.54)
    light: Light = Light()


def draw_setup(profile: Profile, seed: int, moved_share: float = 0.0, variation: Variation = "plain") -> FoldSetup:
    """`moved_share` is the chance that a plain cloth is moved in mid-reach. It changes nothing else about a seed."""
    random, spreads = np.random.default_rng(seed), SPREADS[variation]
    placement = random.uniform(-spreads.placement, spreads.placement)
    side = CLOTH_SIDE * (1 + random.uniform(-spreads.side, spreads.side))
    colour = colorsys.hsv_to_rgb(*random.uniform((0, 0.5, 0.5), (1, 0.95, 0.95)))
    base_pose = random.uniform(-spreads.base_pose, spreads.base_pose)
    positions = draw_start(profile, random, spreads.arm, spreads.body)
    moved = np.clip(placement + random.uniform(-MOVE_SPREAD, MOVE_SPREAD), -spreads.placement, spreads.placement)
    move, luck = ClothMove(random.uniform(*MOVE_DISTANCES), moved), random.random()
    setup = FoldSetup(placement, side, colour, base_pose, positions, move if luck < moved_share else None)
    if variation == "plain":
        return setup
    slip = Slip(int(random.integers(len(profile.hands))), side * random.uniform(*SLIP_DISTANCES))
    return replace(
        setup,
        move=move if luck < MISHAP_SHARE / 2 else None,
        slip=slip if MISHAP_SHARE / 2 <= luck < MISHAP_SHARE else None,
        table_height=TABLE_HEIGHT + random.uniform(-TABLE_HEIGHT_SPREAD, TABLE_HEIGHT_SPREAD),
        table_colour=colorsys.hsv_to_rgb(*random.uniform((0, 0, 0.45), (1, 0.25, 0.8))),
        light=draw_light(random),
    )

"""What a seed decides: the cloth, the robot's start, and whether someone moves the cloth."""

import colorsys
from dataclasses import dataclass

import numpy as np

from x2w_hw.profile import Profile
from x2w_proto.arrays import Array

TABLE_HEIGHT = 0.75
CLOTH_CENTRE = (0.6, 0.0)
CLOTH_SIDE = 0.26
PLACEMENT_SPREAD = np.array([0.08, 0.08, np.radians(20)])  # ± x, y and turn
SIDE_SPREAD = 0.15
BASE_SPREAD = np.array([0.02, 0.02, np.radians(3)])
ARM_SPREAD, BODY_SPREAD = 0.1, 0.02  # ± rad from home
MOVE_SPREAD = np.array([0.05, 0.05, np.radians(10)])
MOVE_DISTANCES = (0.07, 0.25)  # m


@dataclass(frozen=True)
class ClothMove:
    hands_within: float
    """The cloth is moved when both hands have come this near to their corners."""
    placement: Array


@dataclass(frozen=True)
class FoldSetup:
    placement: Array
    """The cloth's x and y from its usual centre, and its turn."""
    side: float
    colour: tuple[float, float, float]
    base_pose: Array
    joint_positions: Array
    move: ClothMove | None


def draw_setup(profile: Profile, seed: int, moved_share: float = 0.0) -> FoldSetup:
    """`moved_share` is the chance that the cloth is moved in mid-reach. It changes nothing else about a seed."""
    random = np.random.default_rng(seed)
    placement = random.uniform(-PLACEMENT_SPREAD, PLACEMENT_SPREAD)
    side = CLOTH_SIDE * (1 + random.uniform(-SIDE_SPREAD, SIDE_SPREAD))
    colour = colorsys.hsv_to_rgb(*random.uniform((0, 0.5, 0.5), (1, 0.95, 0.95)))
    base_pose = random.uniform(-BASE_SPREAD, BASE_SPREAD)
    arms = {hand.arm for hand in profile.hands}
    spread = np.array([ARM_SPREAD if joint.group in arms else BODY_SPREAD for joint in profile.joints])
    positions = np.clip(profile.per_joint("home") + random.uniform(-spread, spread), *profile.per_joint("range").T)
    moved = np.clip(placement + random.uniform(-MOVE_SPREAD, MOVE_SPREAD), -PLACEMENT_SPREAD, PLACEMENT_SPREAD)
    move = ClothMove(random.uniform(*MOVE_DISTANCES), moved)
    return FoldSetup(placement, side, colour, base_pose, positions, move if random.random() < moved_share else None)

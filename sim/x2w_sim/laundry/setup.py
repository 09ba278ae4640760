"""What a seed decides: the furniture, the garment, the light, the robot's start, and any skid."""

import colorsys
from dataclasses import dataclass

import numpy as np

from x2w_hw.profile import Profile
from x2w_proto.arrays import Array
from x2w_sim.laundry.furniture import OpenBox, basket_at, washer_at
from x2w_sim.robot import Light, draw_light, draw_start

# A pose is x, y and a turn. A spread is ±.
BASKET_POSE, BASKET_SPREAD = np.array([1.35, -0.15, 0.0]), np.array([0.15, 0.25, np.radians(20)])
WASHER_POSE, WASHER_SPREAD = np.array([0.85, 1.3, np.radians(80)]), np.array([0.2, 0.15, np.radians(15)])
GARMENT_SPREAD = np.array([0.015, 0.07, np.radians(25)])
GARMENT_SIDE, SIDE_SPREAD = 0.24, 0.15
START_SPREAD = np.array([0.08, 0.08, np.radians(8)])
ARM_SPREAD, BODY_SPREAD = 0.1, 0.03  # rad
SKID_SPREAD = np.array([0.07, 0.07, np.radians(8)])
SKID_RANGES = (0.85, 1.15)  # m


@dataclass(frozen=True)
class Skid:
    """The base slides while its wheels say nothing of it, so that only the cameras can tell."""

    furniture: OpenBox
    within: float
    """It begins when the base has come this near to the middle of `furniture`."""
    shift: Array


@dataclass(frozen=True)
class LaundrySetup:
    basket: OpenBox
    washer: OpenBox
    placement: Array
    """The garment's pose in the basket's frame."""
    side: float
    colour: tuple[float, float, float]
    light: Light
    base_pose: Array
    joint_positions: Array
    skids: tuple[Skid, ...]


def draw_laundry(profile: Profile, seed: int, skid_share: float = 0.0) -> LaundrySetup:
    """`skid_share` is the chance of a skid on each of the two drives. It changes nothing else about a seed."""
    random = np.random.default_rng(seed)

    def within(spread: Array) -> Array:
        return random.uniform(-spread, spread)

    basket, washer = basket_at(*BASKET_POSE + within(BASKET_SPREAD)), washer_at(*WASHER_POSE + within(WASHER_SPREAD))
    skids = [Skid(furniture, random.uniform(*SKID_RANGES), within(SKID_SPREAD)) for furniture in (basket, washer)]
    return LaundrySetup(
        basket,
        washer,
        placement=within(GARMENT_SPREAD),
        side=GARMENT_SIDE * (1 + random.uniform(-SIDE_SPREAD, SIDE_SPREAD)),
        colour=colorsys.hsv_to_rgb(*random.uniform((0, 0.65, 0.6), (1, 0.95, 0.95))),
        light=draw_light(random),
        base_pose=within(START_SPREAD),
        joint_positions=draw_start(profile, random, ARM_SPREAD, BODY_SPREAD),
        skids=tuple(skid for skid in skids if random.random() < skid_share),
    )

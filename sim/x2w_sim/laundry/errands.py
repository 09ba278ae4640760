"""The scripted expert's two errands, to the garment and to the washer, which differ only in their numbers."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from x2w_hw.inverse_kinematics import solve_arms
from x2w_hw.model import RobotModel
from x2w_proto.arrays import Array
from x2w_sim.laundry.scene import LaundryScene
from x2w_sim.laundry.success import range_and_bearing

STAND_OFF = 0.7  # m from the base's middle to where the hands work
HANDS_APART = 0.12
HAND_TILT = 0.45  # rad forward from straight down
# The ankle, knee and hip, in rad.
STANDING, BENT = np.array([-0.6, 1.2, -0.15]), np.array([-0.85, 1.7, 0.1])
UPRIGHT, LEANING = np.array([-0.5, 1.05, -0.3]), np.array([-0.55, 1.2, -0.05])
GRASP_HEIGHT, RELEASE_HEIGHT = 0.01, 0.12  # m above the garment, and above the washer's rim
CARRIED_AT = (0.52, 0.98)  # m ahead and up
READY_AHEAD, READY_ABOVE, READY_APART = 0.56, 0.35, 0.26
"""In m. Empty hands wait above the rim's height, and the head sees the garment between them."""
TOP_LAYER_M = 0.03


@dataclass(frozen=True)
class Errand:
    point: Array
    """Where the hands go, in the world."""
    stand_off: float
    hands: Array
    """Where each is then, in the base's frame."""
    travelling: Array
    working: Array
    """The joints far from the point, and at it."""
    clear_heights: tuple[float, float]
    """Hands below the first can't move sideways past the furniture, and above the second they are free."""


def grasp_point(garment: Array) -> tuple[Array, bool]:
    """The middle of a garment that lies flat, or else a vertex on top. Also whether it lies flat."""
    top = garment[garment[:, 2] > garment[:, 2].max() - TOP_LAYER_M]
    middle, is_flat = top.mean(axis=0), len(top) == len(garment)
    return middle if is_flat else top[np.linalg.norm(top - middle, axis=1).argmin()], is_flat


def fetching(robot: RobotModel, scene: LaundryScene) -> Errand:
    basket, washer, pose = scene.setup.basket, scene.setup.washer, scene.world.base_pose
    point, is_flat = grasp_point(scene.garment)
    point, stand_off = point + np.array([0, 0, GRASP_HEIGHT]), STAND_OFF
    if washer.beyond_opening(point) < 2 * washer.wall:  # it hangs on the rim, and the base can come no nearer
        stand_off += range_and_bearing(pose, point)[0] - range_and_bearing(pose, washer.centre)[0]
    # A heap may be too narrow for two hands, so the first one aims at it.
    hands = _pair(stand_off, 0.0 if is_flat else -HANDS_APART / 2, point[2])
    height_share = np.clip((point[2] - basket.floor) / (washer.rim - basket.floor), 0, 1)
    working = _posture(robot, BENT + (LEANING - BENT) * height_share, hands)
    rim = max(basket.rim, point[2])
    travelling = _posture(robot, STANDING, _pair(READY_AHEAD, 0.0, rim + READY_ABOVE, READY_APART))
    return Errand(point, stand_off, hands, travelling, working, (rim + 0.03, rim + 0.12))


def delivering(robot: RobotModel, scene: LaundryScene) -> Errand:
    washer, (ahead, height) = scene.setup.washer, CARRIED_AT
    point = np.append(washer.centre, washer.rim + RELEASE_HEIGHT)
    hands = _pair(STAND_OFF, 0.0, point[2])
    travelling, working = _posture(robot, UPRIGHT, _pair(ahead, 0.0, height)), _posture(robot, LEANING, hands)
    return Errand(point, STAND_OFF, hands, travelling, working, (washer.rim - 0.05, washer.rim + 0.2))


def _pair(ahead: float, aside: float, height: float, apart: float = HANDS_APART) -> Array:
    return np.array([[ahead, aside + side * apart / 2, height] for side in (1, -1)])


def _posture(robot: RobotModel, waist: Array, hands: Array) -> Array:
    joints = robot.profile.per_joint("home").copy()
    joints[robot.profile.group_columns("waist")[: len(waist)]] = waist
    orientation = pin.Quaternion(pin.utils.rotate("y", -HAND_TILT)).coeffs()
    return solve_arms(robot, [np.append(hand, orientation) for hand in hands], joints)

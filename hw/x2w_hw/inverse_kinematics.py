"""Turns hand poses into joint targets, since the controller takes joint targets only."""

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from x2w_hw.model import RobotModel
from x2w_proto.arrays import Array

TURN_WEIGHT = 0.05  # m/rad: 1 rad of orientation error costs as much as 5 cm
POSTURE_WEIGHT = 0.02  # m/rad
MAX_STEP = 0.3  # rad, within which the linearisation holds
CONVERGED = 1e-4  # rad


def solve_arms(
    robot: RobotModel,
    poses: Array | Sequence[Array | None],
    start: Array,
    *,
    posture: Array | None = None,
    iterations: int = 50,
) -> Array:
    """Joint positions that bring each hand to its row of `poses` (x y z qx qy qz qw, in the base's frame).

    Gauss-Newton on |position error|² + TURN_WEIGHT² |orientation error|² + POSTURE_WEIGHT² |q − posture|², within the
    joints' ranges. The posture term settles the spare joint, so a pose gives the same answer from any nearby `start`,
    and it keeps steps bounded where the pose is singular or out of reach. Only the arms that have a pose move.
    The posture is home, unless one is given.
    """
    profile = robot.profile
    positions = start.astype(float)
    rest, ranges = profile.per_joint("home") if posture is None else posture, profile.per_joint("range")
    weights = np.array([1.0, 1.0, 1.0, TURN_WEIGHT, TURN_WEIGHT, TURN_WEIGHT])
    for hand, frame, pose in zip(profile.hands, robot.hand_frames, poses, strict=True):
        if pose is None:
            continue
        arm = profile.group_columns(hand.arm)
        lower, upper = ranges[arm].T
        goal = pin.XYZQUATToSE3(pose)
        damping = POSTURE_WEIGHT**2 * np.eye(len(arm))
        for _ in range(iterations):
            jacobian = pin.computeFrameJacobian(
                robot.model, robot.data, robot.in_tree_order(positions), frame, pin.LOCAL_WORLD_ALIGNED
            )
            placement = robot.data.oMf[frame]
            turn = pin.log3(goal.rotation @ placement.rotation.T)
            error = weights * np.concatenate([goal.translation - placement.translation, turn])
            rows = weights[:, None] * jacobian[:, robot.slots[arm]]
            descent = rows.T @ error + damping @ (rest[arm] - positions[arm])
            # A joint pressed against its stop drops out, so that the others make up for it.
            free = np.where(descent > 0, positions[arm] < upper, positions[arm] > lower)
            rows *= free
            step = np.linalg.solve(rows.T @ rows + damping, descent * free)
            largest = np.abs(step).max()
            positions[arm] = np.clip(positions[arm] + step * MAX_STEP / max(largest, MAX_STEP), lower, upper)
            if largest < CONVERGED:
                break
    return positions

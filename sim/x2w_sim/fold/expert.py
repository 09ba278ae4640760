"""A scripted expert. It reads the cloth's true place, and finishes the fold from wherever it stands."""

import numpy as np
import pinocchio as pin

from x2w_hw.inverse_kinematics import solve_arms
from x2w_hw.model import RobotModel
from x2w_proto.arrays import Array, Flags
from x2w_proto.rates import COMMAND_HZ
from x2w_sim.fold.scene import FoldScene
from x2w_sim.paths import ease, glide, progress, take_up
from x2w_sim.scripts import Plan

HAND_TILT = 0.6  # rad forward from straight down, which keeps the far corners in reach
GRASP_HEIGHT, RELEASE_HEIGHT, CLEAR_HEIGHT = 0.01, 0.022, 0.1  # m above the cloth
ARC_HEIGHT = 0.36  # of the cloth's side. At a half the cloth would be taut, and drag.
REACH_BASE_S, REACH_S_PER_M = 0.7, 2.8
NUDGE_BASE_S, NUDGE_S_PER_M = 0.25, 8.0
"""For a few centimetres. A policy that learns from slow corrections hovers."""
GRIP_S, CARRY_S, SHORTEST_CARRY_S, RETREAT_S, BRAKE_S = 0.3, 1.8, 0.6, 0.7, 0.5
SHUT = 0.02  # rad from the gripper's stop
MOVED_M, PLACED_M = 0.008, 0.033
HANDS_BACK_AT = 0.4
"""Of the carry, after a new grasp. Corrections that end sooner teach a policy to grasp again and again."""


class FoldScript:
    def __init__(self, robot: RobotModel, scene: FoldScene) -> None:
        profile = robot.profile
        self._robot, self._scene, self._home = robot, scene, profile.per_joint("home")
        self._grippers = np.array([profile.layout.joints.index(hand.gripper) for hand in profile.hands])
        self._shut = profile.per_joint("range")[self._grippers, 0] + SHUT
        self._orientation = pin.Quaternion(pin.utils.rotate("y", -HAND_TILT)).coeffs()

    def plan(self, start: Array, velocity: Array) -> Plan:
        scene, joints = self._scene, self._robot.profile.layout.joint_columns
        wheels, start, velocity = len(start) - len(self._home), start[joints], velocity[joints].copy()
        velocity[self._grippers] = 0.0
        seen_corners, is_held = scene.corners, scene.holds_corners
        corners, partners = self._in_base_frame(seen_corners), self._in_base_frame(scene.partners)
        is_carried = is_held | (np.linalg.norm(corners - partners, axis=1) > PLACED_M)
        is_fetched = is_carried & ~is_held
        # The corner, and not the hand, must land on its partner.
        askew = is_held[:, None] * (self._in_base_frame(scene.fingertips) - corners) * (1, 1, 0)

        fetch = self._fetch(start, velocity, corners, is_fetched) if is_fetched.any() else start[None][:0]
        holding = fetch[-1] if len(fetch) else start
        carry = self._carry(holding, partners + askew, is_carried) if is_carried.any() else holding[None]
        released = self._with_grippers(carry[-1], self._home[self._grippers])
        ending = [
            glide(carry[-1], released, GRIP_S),
            glide(released, self._arms_at(partners, CLEAR_HEIGHT, released), RETREAT_S),
        ]
        rows = np.concatenate([fetch, carry, *ending])
        if not len(fetch):
            rows = take_up(rows, velocity, BRAKE_S)

        def holds_at(row: int) -> bool:
            if row < len(fetch) - GRIP_S * COMMAND_HZ:
                has_moved = np.linalg.norm(scene.corners - seen_corners, axis=1) > MOVED_M
                return not (has_moved & is_fetched).any() and bool(scene.holds_corners[is_held].all())
            if len(fetch) <= row < len(fetch) + len(carry):
                return bool(scene.holds_corners[is_carried].all())
            return row < len(rows) or bool((np.linalg.norm(scene.corners - scene.partners, axis=1) <= PLACED_M).all())

        is_long = len(fetch) and len(carry) > CARRY_S * COMMAND_HZ * 0.8
        mended_row = len(fetch) + round(HANDS_BACK_AT * len(carry)) if is_long else len(rows)
        return Plan(np.pad(rows, ((0, 0), (0, wheels))), holds_at, mended_row)

    def _fetch(self, start: Array, velocity: Array, corners: Array, hands: Flags) -> Array:
        """A cubic in joint space that takes up the present velocity, bowed so that it comes down on the corners."""
        waiting = start + velocity * BRAKE_S / 3
        resting = self._home.copy()
        for hand, is_moved in zip(self._robot.profile.hands, hands, strict=True):
            if not is_moved:
                arm = self._robot.profile.group_columns(hand.arm)
                resting[arm] = waiting[arm]
        goal = self._arms_at(corners, GRASP_HEIGHT, resting, hands)
        distance = np.linalg.norm(self._robot.hand_poses(start)[:, :3] - corners, axis=1)[hands].max()
        duration_s = min(REACH_BASE_S + REACH_S_PER_M * distance, NUDGE_BASE_S + NUDGE_S_PER_M * distance)
        share = progress(duration_s)
        bow = self._arms_at(corners, GRASP_HEIGHT + distance / 8, goal, hands) - goal
        reach = take_up(glide(start, goal, duration_s), velocity, duration_s) + bow * 16 * (share * (1 - share)) ** 2
        opening = ease(np.minimum(share * duration_s / GRIP_S, 1.0))
        is_held = self._scene.holds_corners
        wanted = np.where(is_held, self._shut, self._home[self._grippers])
        reach[:, self._grippers] = start[self._grippers] + (wanted - start[self._grippers]) * opening
        grasping = self._with_grippers(reach[-1], np.where(hands, self._shut, wanted))
        return np.concatenate([reach, glide(reach[-1], grasping, GRIP_S)])

    def _carry(self, start: Array, ends: Array, hands: Flags) -> Array:
        origins = self._robot.hand_poses(start)[:, :3]
        ways = ends + np.array([0, 0, RELEASE_HEIGHT]) - origins
        lengths = np.linalg.norm(ways[:, :2], axis=1)
        lifts = np.maximum(ARC_HEIGHT * lengths + np.minimum(ways[:, 2], 0) / 2, 0)
        duration_s = max(CARRY_S * np.sqrt(lengths[hands].max() / self._scene.setup.side), SHORTEST_CARRY_S)
        rows = [self._with_grippers(start, np.where(hands, self._shut, start[self._grippers]))]
        for share in ease(progress(duration_s)[:, 0]):
            along = (1 - np.cos(np.pi * share)) / 2
            points = origins + ways * (along, along, share) + np.outer(lifts, (0, 0, np.sin(np.pi * share)))
            rows.append(self._arms_at(points, 0.0, rows[-1], hands))
        # A policy may have left the elbows elsewhere than inverse kinematics puts them.
        astray = start - self._arms_at(origins, 0.0, rows[0], hands)
        return np.array(rows[1:]) + astray * (1 - ease(np.minimum(progress(duration_s) * 2, 1.0)))

    def _with_grippers(self, joints: Array, openings: Array) -> Array:
        joints = joints.copy()
        joints[self._grippers] = openings
        return joints

    def _arms_at(
        self, points: Array, height: float, start: Array, hands: Flags | tuple[bool, ...] = (True, True)
    ) -> Array:
        poses = np.hstack([points + np.array([0, 0, height]), np.tile(self._orientation, (len(points), 1))])
        return solve_arms(
            self._robot, [pose if moves else None for pose, moves in zip(poses, hands, strict=True)], start
        )

    def _in_base_frame(self, points: Array) -> Array:
        x, y, yaw = self._scene.world.base_pose
        return (points - np.array([x, y, 0])) @ pin.utils.rotate("z", yaw)

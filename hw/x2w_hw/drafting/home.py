"""Chooses a home pose: as near to zero as it can be while clear, balanced and light to hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from x2w_hw.drafting.dynamics import HOLDING_SHARE, Dynamics
from x2w_hw.drafting.pairs import CLEARANCE, named, sample_poses
from x2w_hw.drafting.proximity import Pair, PlacedCapsules
from x2w_hw.drafting.tree import Ranges, Tree
from x2w_hw.drafting.wheeled_base import support_margin
from x2w_hw.sections import Base, Capsule
from x2w_proto.arrays import Array

INSET = 0.1
"""The share of each range that home keeps from the stops."""
ROOM = CLEARANCE + 0.003  # m, so that the controller doesn't start on a limit
STEPS = 9
MAX_MOVES = 24
DEPTH_COST = 20.0  # per m, beside 1 for each fault: shows the way out of a fault that one move can't end
TRAVEL_COST = 0.5  # per whole range


def nearest_zero(ranges: Ranges) -> Array:
    lower, upper = np.array(list(ranges.values())).T
    return np.clip(0.0, lower + INSET * (upper - lower), upper - INSET * (upper - lower))


@dataclass(frozen=True)
class HomeSearch:
    tree: Tree
    ranges: Ranges
    capsules: Sequence[Capsule]
    pairs: Sequence[Pair]
    above_floor: Sequence[str]
    dynamics: Dynamics
    efforts: Array
    base: Base | None

    def run(self) -> Array:
        """Moves one joint at a time, whichever helps most."""
        lower, upper = np.array(list(self.ranges.values())).T
        stops = lower + np.linspace(INSET, 1 - INSET, STEPS)[:, None] * (upper - lower)
        home = start = nearest_zero(self.ranges)
        pairs = self._avoidable_pairs()
        for _ in range(MAX_MOVES):
            if not self._faults(home[None], pairs)[0]:
                break
            moves = np.where(np.eye(len(home), dtype=bool)[:, None], stops, home).reshape(-1, len(home))
            poses = np.concatenate([home[None], moves])
            costs = self._faults(poses, pairs) + TRAVEL_COST * (np.abs(poses - start) / (upper - lower)).sum(axis=1)
            if costs.min() > costs[0] - 1e-3:
                break
            home = poses[costs.argmin()]
        return home.round(3).clip(lower, upper) + 0.0

    def _avoidable_pairs(self) -> list[Pair]:
        """Home is not worth contorting for capsules that crowd each other in most poses."""
        gaps = PlacedCapsules(self.tree, self.capsules, named(self.ranges, sample_poses(self.ranges, 100)))
        return [pair for pair, row in zip(self.pairs, gaps.gaps(self.pairs), strict=True) if np.mean(row < ROOM) < 0.8]

    def _faults(self, poses: Array, pairs: Sequence[Pair]) -> Array:
        placed = PlacedCapsules(self.tree, self.capsules, named(self.ranges, poses))
        depths = [*(ROOM - placed.gaps(pairs)), *(ROOM - placed.heights(part) for part in self.above_floor)]
        loads = np.array([self.dynamics.holding_efforts(pose) for pose in poses]) / self.efforts
        depths += list((loads.T - 0.9 * HOLDING_SHARE).clip(max=2) / DEPTH_COST)
        if self.base:
            margins = [support_margin(self.base, self.dynamics.centre_of_mass(pose)) for pose in poses]
            depths.append(2 * self.base.tipping_margin - np.array(margins))
        depth = np.array(depths).clip(min=0)
        return ((depth > 0) + DEPTH_COST * depth).sum(axis=0)

"""Finds the pairs of parts that can come near each other, by sampling poses."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from x2w_hw.drafting.bodies import Body
from x2w_hw.drafting.proximity import Pair, PlacedCapsules, TrueShapes
from x2w_hw.drafting.surfaces import Surface
from x2w_hw.drafting.tree import Poses, Ranges, Tree
from x2w_hw.sections import Capsule
from x2w_proto.arrays import Array

CLEARANCE = 0.02  # m
NEAR = CLEARANCE + 0.01  # m, with room for what the search misses
POSES = 600
OVERSHOOT = 0.15
"""Poses are drawn from a range this much wider at each end, and clipped, as parts meet mostly at the stops."""
SEARCH_SPREADS = (0.3, 0.2, 0.12, 0.06, 0.03)
SEARCH_POSES = 40
SEARCH_WITHIN = 0.4  # m
CROWDED = 0.2
"""Capsules that are near in this share of poses would cost much of a joint's range."""


def sample_poses(ranges: Ranges, count: int) -> Array:
    lower, upper = np.array(list(ranges.values())).T
    shares = np.random.default_rng(0).uniform(-OVERSHOOT, 1 + OVERSHOOT, (count, len(ranges)))
    return lower + shares.clip(0, 1) * (upper - lower)


def named(ranges: Ranges, poses: Array) -> Poses:
    return dict(zip(ranges, np.atleast_2d(poses).T, strict=True))


def capsule_pair_count(capsules: Sequence[Capsule], pairs: Sequence[Pair]) -> int:
    counts = Counter(capsule.part for capsule in capsules)
    return sum(counts[one] * counts[other] for one, other in pairs)


class PairSearch:
    def __init__(self, tree: Tree, ranges: Ranges, bodies: list[Body], shapes: dict[str, Surface]) -> None:
        self._tree, self._ranges = tree, ranges
        self._poses = sample_poses(ranges, POSES)
        part_of = {body.link: body.part for body in bodies}
        links_of: dict[str, list[str]] = defaultdict(list)
        for body in bodies:
            links_of[body.part] += body.members
        self._shapes = TrueShapes(tree, shapes, links_of, named(ranges, self._poses))
        joined = {
            frozenset((part_of.get(tree.carrier(joint.parent, ranges)), part_of.get(joint.child)))
            for joint in map(tree.joints.__getitem__, ranges)
        }
        # Two parts that share a joint overlap there, and the joint's range keeps them apart elsewhere.
        self._pairs = [pair for pair in combinations(links_of, 2) if frozenset(pair) not in joined]
        self._collides: dict[Pair, bool] = {}

    def near_pairs(self, capsules: Sequence[Capsule]) -> list[Pair]:
        """Without those whose capsules crowd each other although their true shapes never meet."""
        gaps = self._gaps(capsules, self._pairs, self._poses)
        closest = self._closest(capsules, gaps)
        return [
            pair
            for pair, row, gap in zip(self._pairs, gaps, closest, strict=True)
            if gap < NEAR and (np.mean(row < CLEARANCE) < CROWDED or self.can_collide(pair))
        ]

    def can_collide(self, pair: Pair) -> bool:
        if pair not in self._collides:
            self._collides[pair] = self._shapes.can_collide(pair)
        return self._collides[pair]

    def _gaps(self, capsules: Sequence[Capsule], pairs: Sequence[Pair], poses: Array) -> Array:
        return PlacedCapsules(self._tree, capsules, named(self._ranges, poses)).gaps(pairs)

    def _closest(self, capsules: Sequence[Capsule], gaps: Array) -> Array:
        """Each pair's least gap. Few random poses stretch two limbs towards each other, so near misses are pursued."""
        random = np.random.default_rng(1)
        lower, upper = np.array(list(self._ranges.values())).T
        closest, best = gaps.min(axis=1), self._poses[gaps.argmin(axis=1)]
        for spread in SEARCH_SPREADS:
            open_rows = np.flatnonzero((closest >= NEAR) & (closest < SEARCH_WITHIN))
            for start in range(0, len(open_rows), 100):
                rows = open_rows[start : start + 100]
                steps = random.normal(0, spread, (len(rows), SEARCH_POSES, len(lower))) * (upper - lower)
                tries = (best[rows, None] + steps).clip(lower, upper)
                placed = PlacedCapsules(self._tree, capsules, named(self._ranges, tries.reshape(-1, len(lower))))
                for index, row in enumerate(rows):
                    own = placed.gaps([self._pairs[row]], slice(index * SEARCH_POSES, (index + 1) * SEARCH_POSES))[0]
                    if own.min() < closest[row]:
                        closest[row], best[row] = own.min(), tries[index, own.argmin()]
        return closest

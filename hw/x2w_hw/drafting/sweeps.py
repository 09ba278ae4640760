"""One capsule around all that some links sweep while their joints move."""

from collections.abc import Mapping

import numpy as np

from x2w_hw.drafting.fitting import Fit, candidate_fits, enclosing, extremes, one_capsule
from x2w_hw.drafting.segments import point_distance
from x2w_hw.drafting.surfaces import Surface
from x2w_hw.drafting.tree import Ranges, Tree
from x2w_proto.arrays import Array

MAX_POSES = 4000
MAX_STEPS = 33


def swept_capsule(tree: Tree, carrier: str, surfaces: Mapping[str, Surface], ranges: Ranges) -> Fit:
    """In the carrier's frame. `surfaces` are those of links below it."""
    sweeps = [_sweep(tree, carrier, link, surface, ranges) for link, surface in surfaces.items()]
    corners = np.concatenate([np.eye(3), -np.eye(3)])
    fit = one_capsule(
        np.concatenate([(extremes(ends)[:, None] + pad * corners).reshape(-1, 3) for ends, pad in sweeps])
    )
    radius = max(point_distance(ends, fit.starts[0], fit.ends[0]).max() + pad for ends, pad in sweeps)
    return Fit(fit.starts, fit.ends, np.array([radius]))


def _sweep(tree: Tree, carrier: str, link: str, surface: Surface, ranges: Ranges) -> tuple[Array, float]:
    """Points, and a distance from their convex hull within which the link stays.

    The points are the ends of the link's own capsule on a grid of poses. Between two steps, a point at a distance
    r from joints that turn through θ in all strays at most r θ² / 8 from its chord.
    """
    own = enclosing(candidate_fits(surface, most=1)[0][1], surface)
    chain = [joint for joint in tree.above(link) if joint.name not in {each.name for each in tree.above(carrier)}]
    drivers = {
        joint.name: (mimic.leader, abs(mimic.multiplier)) if (mimic := tree.mimics.get(joint.name)) else (joint.name, 1)
        for joint in chain
    }
    leaders = sorted({leader for leader, _ in drivers.values() if leader in ranges})
    steps = min(MAX_STEPS, int(MAX_POSES ** (1 / max(len(leaders), 1))))
    ends = np.array([[*own.starts[0], 1], [*own.ends[0], 1]])[None]
    if steps < 2:  # too many joints for a grid, so take the ball that the stretched chain reaches
        stops = tree.with_mimics({leader: np.array(ranges[leader]) for leader in leaders})
        slides = sum(np.abs(stops.get(joint.name, 0)).max() for joint in chain if joint.kind == "prismatic")
        reach = sum(np.linalg.norm(joint.origin[:3, 3]) for joint in chain) + np.linalg.norm(ends[0, :, :3], axis=1)
        return np.zeros((1, 3)), float(reach.max() + slides + own.radii[0])
    grid = np.meshgrid(*(np.linspace(*ranges[leader], steps) for leader in leaders))
    poses = tree.with_mimics({leader: axis.ravel() for leader, axis in zip(leaders, grid, strict=True)})
    turns, reaches = dict.fromkeys(leaders, 0.0), dict.fromkeys(leaders, 0.0)
    for joint in chain:
        leader, ratio = drivers[joint.name]
        if leader in leaders:
            reaches[leader] = max(reaches[leader], float(np.linalg.norm(ends[..., :3], axis=2).max()))
            turns[leader] += 0.0 if joint.kind == "prismatic" else ratio * np.ptp(ranges[leader]) / (steps - 1)
        step = joint.placements(poses[joint.name]) if joint.name in poses else joint.origin[None]
        ends = ends @ step.transpose(0, 2, 1)
    stray = sum(reaches[leader] * turns[leader] ** 2 / 8 for leader in leaders)
    return ends[..., :3].reshape(-1, 3), float(own.radii[0] + stray)

"""Fits capsules around a surface. A sample of points places them, and then every triangle is enclosed."""

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from x2w_hw.drafting.segments import point_distance
from x2w_hw.drafting.surfaces import Surface
from x2w_proto.arrays import Array

MAX_PER_BODY = 6
SIZE_PER_CAPSULE = 0.05  # m: a body gets at most one capsule for each such length
SAMPLE = 800
BATCH = 50_000  # triangles at a time, which bounds the memory
CENTRING_STEPS = 16
SETTLING_STEPS = 2
SWELLS = np.array([1.0, 1.04, 1.1, 1.2])
"""A wider capsule may be so much shorter that it is smaller."""
RESOLUTION = 0.01
"""Triangles that straddle two capsules are split down to this share of the body's size."""
DIRECTIONS = np.random.default_rng(0).normal(size=(96, 3))
PROBES = np.random.default_rng(1).random((3000, 3))


@dataclass(frozen=True)
class Fit:
    """Capsules, a row each."""

    starts: Array
    ends: Array
    radii: Array

    def __len__(self) -> int:
        return len(self.radii)

    def outside(self, points: Array) -> Array:
        """How far each point is outside each capsule. The capsules are on the last axis."""
        return point_distance(points[..., None, :], self.starts, self.ends) - self.radii

    def volume(self) -> float:
        """Of the union: each capsule's own, with a point that n capsules hold counted 1/n times."""
        total = 0.0
        for start, end, radius in zip(self.starts, self.ends, self.radii, strict=True):
            low, size = np.minimum(start, end) - radius, np.abs(end - start) + 2 * radius
            probes = low + PROBES[: len(PROBES) // len(self)] * size
            holders = (self.outside(probes[point_distance(probes, start, end) < radius]) < 0).sum(axis=1)
            share = np.mean(1 / np.maximum(holders, 1)) if len(holders) else 1.0
            total += share * np.pi * radius**2 * (np.linalg.norm(end - start) + 4 / 3 * radius)
        return total


def stacked(fits: list[Fit]) -> Fit:
    return Fit(*(np.concatenate([getattr(fit, name) for fit in fits]) for name in ("starts", "ends", "radii")))


def extremes(points: Array) -> Array:
    return points[[int((points @ direction).argmax()) for direction in DIRECTIONS]]


def one_capsule(points: Array) -> Fit:
    """The smallest along the points' principal axes and the frame's. It holds at least their extremes."""
    rim = points[np.unique((DIRECTIONS @ points.T).argmax(axis=1))]
    axes = np.concatenate([_principal_axes(points), _principal_axes(rim)[:1], np.eye(3)])
    along = axes @ rim.T
    across = rim - along[..., None] * axes[:, None]
    centres, rows = (across.min(axis=1) + across.max(axis=1)) / 2, np.arange(len(axes))
    best, best_squares = centres.copy(), np.full(len(axes), np.inf)
    for step in range(CENTRING_STEPS):  # towards the farthest point, which leads to the smallest circle
        squares = np.square(across - centres[:, None]).sum(axis=2)
        farthest = squares.argmax(axis=1)
        better = squares[rows, farthest] < best_squares
        best[better], best_squares[better] = centres[better], squares[rows, farthest][better]
        centres += (across[rows, farthest] - centres) / (2 * step + 10)
    radii = np.sqrt(best_squares) * SWELLS[:, None] + 1e-6
    caps = np.sqrt(radii[..., None] ** 2 - np.square(across - best[:, None]).sum(axis=2))
    low, high = (along + caps).min(axis=2), (along - caps).max(axis=2)
    low, high = np.minimum(low, (low + high) / 2), np.maximum(high, (low + high) / 2)
    swell, axis = np.unravel_index((radii**2 * (high - low + 4 / 3 * radii)).argmin(), radii.shape)
    start, end = (best[axis] + reach[swell, axis] * axes[axis] for reach in (low, high))
    return Fit(start[None], end[None], radii[swell, axis][None])


def candidate_fits(surface: Surface, most: int = MAX_PER_BODY) -> list[tuple[float, Fit]]:
    """With one capsule, two, and so on. Each comes with its girth: the radius (m) of a ball of its volume."""
    vertices = surface.vertices
    points = np.concatenate([surface.scattered(SAMPLE), extremes(vertices), vertices[:: 1 + len(vertices) // SAMPLE]])
    # A round body has no principal axes to speak of, and is best cut along its frame's.
    frames = _principal_axes(points[:SAMPLE]), np.eye(3)[np.argsort(-np.ptp(points, axis=0))]
    fits = [_fitted([points], points)]
    for count in range(2, min(most, int(surface.extent / SIZE_PER_CAPSULE)) + 1):
        grids = [grid for grid in product(range(1, count + 1), repeat=3) if _suits(grid, count)]
        options = [_slices(points, axes, grid) for axes in frames for grid in grids]
        for coarser in fits[1:]:
            *rest, widest = _shares(coarser, points)
            pieces = count - len(rest)
            options += [rest + _slices(widest, frames[1], grid) for grid in sorted({*permutations((pieces, 1, 1))})]
        best = min((_fitted(option, points) for option in options), key=Fit.volume)
        for _ in range(SETTLING_STEPS):
            best = min(best, _fitted(_shares(best, points), points), key=Fit.volume)
        fits.append(best)
    return [((fit.volume() * 3 / 4 / np.pi) ** (1 / 3), fit) for fit in fits]


def enclosing(fit: Fit, surface: Surface) -> Fit:
    """Widens capsules until each piece of the surface is within one. A capsule holds all between its points."""
    for start in range(0, len(surface.triangles), BATCH):
        fit = _around(fit, surface.triangles[start : start + BATCH], max(RESOLUTION * surface.extent, 1e-4))
    return Fit(fit.starts, fit.ends, fit.radii + surface.slack)


def _around(fit: Fit, triangles: Array, finest: float) -> Fit:
    while len(triangles):
        fit = _grown(fit, triangles.reshape(-1, 3))
        outside = fit.outside(triangles).max(axis=1)
        straddling = outside.min(axis=1) > 1e-9
        triangles, outside = triangles[straddling], outside[straddling]
        edges = np.linalg.norm(triangles - np.roll(triangles, -1, axis=1), axis=2)
        small = edges.max(axis=1) < finest
        fit = _widened(fit, outside[small])
        order = (edges[~small].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[~small], order[..., None], axis=1).transpose(1, 0, 2)
        triangles = np.concatenate([np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)])
    return fit


def _fitted(clusters: list[Array], points: Array) -> Fit:
    return _grown(stacked([one_capsule(cluster) for cluster in clusters]), points)


def _shares(fit: Fit, points: Array) -> list[Array]:
    """The points that lie deepest in each capsule, the widest capsule's last."""
    deepest = fit.outside(points).argmin(axis=1)
    return [points[deepest == index] for index in np.argsort(fit.radii) if index in deepest]


def _grown(fit: Fit, points: Array) -> Fit:
    return _widened(fit, fit.outside(points))


def _widened(fit: Fit, outside: Array) -> Fit:
    growth = np.zeros(len(fit))
    np.maximum.at(growth, outside.argmin(axis=1), outside.min(axis=1))
    return Fit(fit.starts, fit.ends, fit.radii + growth)


def _principal_axes(points: Array) -> Array:
    """Rows, the longest first."""
    centred = points - points.mean(axis=0)
    return np.linalg.eigh(centred.T @ centred)[1].T[::-1]


def _suits(grid: tuple[int, ...], count: int) -> bool:
    """A body is never cut most finely across its thinnest side."""
    return grid[0] * grid[1] * grid[2] == count and grid[2] <= min(2, max(grid[:2]))


def _slices(points: Array, axes: Array, grid: tuple[int, ...]) -> list[Array]:
    along = points @ axes.T
    cells = ((along - along.min(axis=0)) / (np.ptp(along, axis=0) + 1e-9) * grid).astype(int)
    labels = np.ravel_multi_index(tuple(cells.T), grid)
    return [points[labels == label] for label in np.unique(labels)]

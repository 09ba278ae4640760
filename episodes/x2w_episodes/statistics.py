"""The statistics that LeRobot normalises with, for one episode and for a whole dataset."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from x2w_proto.arrays import Array, Image

QUANTILES = {"min": 0.0, "q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99, "max": 1.0}
SUMMARY_NAMES = ("mean", "std", "count", *QUANTILES)
SAMPLED_EVERY_FRAMES = 10
SAMPLED_SIDE_PX = 64

Summary = dict[str, NDArray[Any]]
"""One feature's `mean`, `std`, `count` and QUANTILES."""
Statistics = dict[str, Summary]
"""By feature."""


def summarise_rows(rows: NDArray[Any]) -> Summary:
    return _summarise(np.sort(rows.astype(np.float64), axis=0), np.ones(rows.shape), len(rows))


def count_colours(image: Image) -> bytes:
    """How often each level of each colour stands in a sample of its pixels."""
    stride = max(1, min(image.shape[:2]) // SAMPLED_SIDE_PX)
    counts = [np.bincount(image[::stride, ::stride, channel].ravel(), minlength=256) for channel in range(3)]
    return np.array(counts, "<u4").tobytes()


class ColourHistogram:
    """A sample of one camera's pixels, in constant memory."""

    def __init__(self) -> None:
        self._pixels = np.zeros((256, 3))
        self._sampled = 0

    def add_counts(self, counts: bytes) -> None:
        self._pixels += np.frombuffer(counts, "<u4").reshape(3, 256).T
        self._sampled += 1

    def summary(self) -> Summary:
        """From 0 to 1 and of shape 3×1×1, so that it broadcasts over LeRobot's channel-first images."""
        levels = np.linspace(np.zeros(3), np.ones(3), 256)
        summary = _summarise(levels, self._pixels, self._sampled)
        return {name: value if name == "count" else value.reshape(3, 1, 1) for name, value in summary.items()}


def _summarise(ascending: Array, weights: Array, count: int) -> Summary:
    mean = np.average(ascending, axis=0, weights=weights)
    variance = np.average((ascending - mean) ** 2, axis=0, weights=weights)
    summary: Summary = {"mean": mean, "std": np.sqrt(variance), "count": np.array([count])}
    cumulative = weights.cumsum(axis=0)
    for name, share in QUANTILES.items():
        first = ((cumulative >= share * cumulative[-1]) & (weights > 0)).argmax(axis=0)
        summary[name] = ascending[first, np.arange(ascending.shape[1])]
    return summary


def pool(parts: Sequence[Statistics]) -> Statistics:
    """The statistics of several episodes together. Pooling in steps gives the same as pooling at once."""
    return {
        feature: pool_stacked({name: np.stack([part[feature][name] for part in parts]) for name in summary})
        for feature, summary in parts[0].items()
    }


def pool_stacked(stacked: Summary) -> Summary:
    """Pools summaries that are stacked along a first axis.

    Quantiles can't be pooled exactly. The outer ones take the widest value, so that normalising by them never
    overstretches an episode, and the median is the mean of the medians.
    """
    counts = stacked["count"][:, 0]
    mean = np.average(stacked["mean"], axis=0, weights=counts)
    variance = np.average(stacked["std"] ** 2 + (stacked["mean"] - mean) ** 2, axis=0, weights=counts)
    pooled: Summary = {"mean": mean, "std": np.sqrt(variance), "count": counts.sum(keepdims=True)}
    for name, share in QUANTILES.items():
        if share == 0.5:
            pooled[name] = np.average(stacked[name], axis=0, weights=counts)
        else:
            pooled[name] = stacked[name].min(axis=0) if share < 0.5 else stacked[name].max(axis=0)
    return pooled


def to_json(statistics: Statistics) -> bytes:
    return json.dumps(statistics, default=np.ndarray.tolist).encode()

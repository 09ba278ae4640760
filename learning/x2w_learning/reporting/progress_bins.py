"""I3L's intervention-rate curve: where in the task the operator takes over."""

import numpy as np
from numpy.typing import NDArray

from x2w_learning.training.stretches import runs
from x2w_proto.arrays import Array

BINS = 50
SMOOTHING_BINS = 3
SHORTEST_FRAMES = 15


class ProgressBins:
    """Frames of all episodes, pooled by their share of their own episode's length."""

    def __init__(self) -> None:
        self.frames, self.taken = np.zeros((2, BINS), int)

    def add(self, is_taken: NDArray[np.bool_]) -> None:
        bins = np.arange(len(is_taken)) * BINS // len(is_taken)
        np.add.at(self.frames, bins, 1)
        for first, end in runs(is_taken):
            if end - first >= SHORTEST_FRAMES:
                np.add.at(self.taken, bins[first:end], 1)

    def rates(self) -> Array:
        """Smoothed by a Gaussian over the bins that have frames, so that the curve doesn't sag at its ends."""
        filled = np.flatnonzero(self.frames)
        kernel = np.exp(-0.5 * ((np.arange(BINS)[:, None] - filled) / SMOOTHING_BINS) ** 2)
        return kernel @ (self.taken[filled] / self.frames[filled]) / kernel.sum(axis=1)

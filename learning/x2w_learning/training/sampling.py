"""How often each kind of frame begins a chunk: I3L's samplers, and XR-2's mix of corrections and demonstrations."""

import numpy as np
from numpy.typing import NDArray

from x2w_episodes.frame import Label
from x2w_learning.training.recipe import Recipe
from x2w_proto.arrays import Array

SIRIUS_INTERVENTION_SHARE = SIRIUS_MAX_DEMONSTRATION_SHARE = 0.5


def label_weights(counts: NDArray[np.int64], recipe: Recipe) -> Array:
    """How often in an epoch a frame of each `Label` is drawn. `counts` is episodes × labels, of eligible frames."""
    weights = np.ones(len(Label))
    is_corrected = counts[:, Label.INTERVENTION] > 0
    demonstrations = np.count_nonzero(counts[~is_corrected, Label.DEMONSTRATION])
    if recipe.balance and is_corrected.any() and demonstrations:
        weights[Label.DEMONSTRATION] = is_corrected.sum() / demonstrations
    if recipe.sampler == "sirius":
        frames = counts.sum(axis=0)
        weights = _sirius_shares(weights * frames) * (weights @ frames) / frames.clip(min=1)
    return weights


def _sirius_shares(frames: Array) -> Array:
    shares = np.zeros(len(Label))
    shares[Label.DEMONSTRATION] = min(
        frames[Label.DEMONSTRATION] / (frames.sum() or 1.0), SIRIUS_MAX_DEMONSTRATION_SHARE
    )
    shares[Label.INTERVENTION] = SIRIUS_INTERVENTION_SHARE * (frames[Label.INTERVENTION] > 0)
    shares[Label.AUTONOMOUS] = (1 - shares.sum()) * (frames[Label.AUTONOMOUS] > 0)
    return shares / (shares.sum() or 1.0)

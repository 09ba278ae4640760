"""Carries a checkpoint over to new data, in which a value that hardly moved may now move a lot."""

import torch
from torch import Tensor, nn

from x2w_learning.training.measurement import as_statistics
from x2w_policy_server.model import XR2
from x2w_policy_server.normalisation import Normaliser
from x2w_policy_server.statistics import MIN_SCALE, Statistics

MUCH_WIDER = 3.0
CONSTANT_SCALE = 2 * MIN_SCALE
"""Below this, a value told the model nothing."""


@torch.no_grad()
def widen(model: XR2, measured: Statistics) -> None:
    """Raise the scales that the new data far exceeds, and make up for it in the weights.

    Means stay, so a value that was constant is still 0 wherever the model has seen it.
    """
    old, new, expert = model.normaliser, Normaliser(measured, model.contract), model.expert
    state_growth = _growth(old.state_scale[None], new.state_scale.hypot(new.state_mean - old.state_mean)[None])
    action_spread = new.action_scale.hypot(new.action_mean - old.action_mean)
    action_growth = _growth(old.action_scale, action_spread)

    # A constant's weights were never trained. Magnified, they would drown the other inputs once it moves.
    reader = expert.embed_state[0]
    assert isinstance(reader, nn.Linear)
    reader.weight.mul_(torch.where(old.state_scale < CONSTANT_SCALE, 1.0, state_growth))
    if model.config.head != "flow":  # a velocity also holds the noise, which has the same size as before
        shrink = 1 / action_growth.repeat(model.config.rows_per_token)
        expert.output.weight.mul_(shrink[:, None])
        expert.output.bias.mul_(shrink)

    wakes = (old.action_scale.amax(dim=0) < CONSTANT_SCALE) & (action_growth > 1)
    action_scale = torch.where(wakes, action_spread, old.action_scale * action_growth)
    spreads = old.state_mean, old.state_scale * state_growth, old.action_mean, action_scale
    model.statistics = as_statistics(model.contract, *spreads, model.statistics.absolute)
    model.normaliser = Normaliser(model.statistics, model.contract)


def _growth(old: Tensor, new: Tensor) -> Tensor:
    """For each column of rows × columns."""
    ratio = new.norm(dim=0) / old.norm(dim=0)
    return torch.where(ratio > MUCH_WIDER, ratio, 1.0)

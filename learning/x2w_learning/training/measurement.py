"""Measures the statistics that a model normalises with."""

import torch
from torch import Tensor

from x2w_learning.training.training_set import TrainingSet
from x2w_policy_server.normalisation import Anchors
from x2w_policy_server.statistics import MIN_SCALE, ActionSpread, StateSpread, Statistics


def mean_and_scale(values: Tensor) -> tuple[Tensor, Tensor]:
    """Along the first axis, in float64."""
    variance, mean = torch.var_mean(values.double(), dim=0, correction=0)
    return mean, _scale(variance)


def _scale(variance: Tensor) -> Tensor:
    return variance.clamp(min=0).sqrt().clamp(min=MIN_SCALE)


def measure_statistics(data: TrainingSet, state_noise: float) -> Statistics:
    """Relative actions are measured from the noisy state, so the noise's variance is part of theirs."""
    contract, anchors = data.contract, Anchors(data.contract)
    state_mean, state_scale = mean_and_scale(data.states)

    sums, squares = torch.zeros(2, contract.horizon, len(contract.action_names), dtype=torch.float64)
    for frames in data.all_frames():
        offsets = (data.chunks(frames) - anchors(data.states[frames])).double()
        sums += offsets.sum(dim=0)
        squares += offsets.square().sum(dim=0)
    action_mean = sums / len(data)
    noise_variance = anchors(state_noise * state_scale[None])[0].square()
    action_scale = _scale(squares / len(data) - action_mean.square() + noise_variance)

    states = zip(contract.state_names, state_mean.tolist(), state_scale.tolist(), strict=True)
    actions = zip(contract.action_names, action_mean.T.tolist(), action_scale.T.tolist(), strict=True)
    return Statistics(
        state={name: StateSpread(mean=mean, scale=scale) for name, mean, scale in states},
        action={name: ActionSpread(mean=mean, scale=scale) for name, mean, scale in actions},
    )

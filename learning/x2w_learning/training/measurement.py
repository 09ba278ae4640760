"""Measures the statistics that a model normalises with."""

import torch
from torch import Tensor

from x2w_learning.training.training_set import TrainingSet
from x2w_policy_server.normalisation import Anchors
from x2w_policy_server.statistics import MIN_SCALE, ActionSpread, StateSpread, Statistics
from x2w_proto.contract import Contract


def scale_of(variance: Tensor) -> Tensor:
    return variance.clamp(min=0).sqrt().clamp(min=MIN_SCALE)


def chunk_moments(data: TrainingSet, anchors: Anchors | None = None) -> tuple[Tensor, Tensor]:
    """The mean and variance of each row and column, over targets alone. A row that has none takes the row before's."""
    counts, sums, squares = torch.zeros(3, data.contract.horizon, len(data.contract.action_names), dtype=torch.float64)
    for frames in data.all_frames():
        is_target = data.is_target(frames)[..., None]
        offsets = (data.chunks(frames) - (anchors(data.states[frames]) if anchors else 0)).double() * is_target
        counts += is_target.sum(dim=0)
        sums += offsets.sum(dim=0)
        squares += offsets.square().sum(dim=0)
    rows = (torch.arange(len(counts)) * (counts[:, 0] > 0)).cummax(dim=0).values
    mean = (sums / counts)[rows]
    return mean, (squares / counts)[rows] - mean.square()


def measure_statistics(data: TrainingSet, state_noise: float) -> Statistics:
    """Relative actions are measured from the noisy state, so the noise's variance is part of theirs."""
    anchors = Anchors(data.contract)
    state_variance, state_mean = torch.var_mean(data.states.double(), dim=0, correction=0)
    state_scale = scale_of(state_variance)
    action_mean, action_variance = chunk_moments(data, anchors)
    noise_variance = anchors(state_noise * state_scale[None])[0].square()
    return as_statistics(
        data.contract, state_mean, state_scale, action_mean, scale_of(action_variance + noise_variance)
    )


def as_statistics(
    contract: Contract, state_mean: Tensor, state_scale: Tensor, action_mean: Tensor, action_scale: Tensor
) -> Statistics:
    # In float32, the least scale rounds to just below itself.
    state_scale, action_scale = (scale.double().clamp(min=MIN_SCALE) for scale in (state_scale, action_scale))
    states = zip(contract.state_names, state_mean.tolist(), state_scale.tolist(), strict=True)
    actions = zip(contract.action_names, action_mean.T.tolist(), action_scale.T.tolist(), strict=True)
    return Statistics(
        state={name: StateSpread(mean=mean, scale=scale) for name, mean, scale in states},
        action={name: ActionSpread(mean=mean, scale=scale) for name, mean, scale in actions},
    )

"""Measures the statistics that a model normalises with."""

from typing import NamedTuple

import torch
from torch import Tensor

from x2w_learning.training.mirror import Mirror
from x2w_learning.training.training_set import TrainingSet
from x2w_policy_server.normalisation import Anchors
from x2w_policy_server.statistics import MIN_SCALE, ActionSpread, StateSpread, Statistics
from x2w_proto.contract import Contract

MEASURED_FRAMES, FRAMES_AT_ONCE = 65_536, 512


class Measurement(NamedTuple):
    statistics: Statistics
    absolute: Tensor
    """The mean and the scale of absolute actions: 2 × horizon × columns."""


class Moments:
    """Of rows × columns, over the samples in which a row counts. A row that never does takes the row before's."""

    def __init__(self, rows: int, columns: int) -> None:
        self._counts, self._sums, self._squares = torch.zeros(3, rows, columns, dtype=torch.float64)

    def add(self, values: Tensor, counts: Tensor) -> None:
        values = values.double() * counts[..., None]
        self._counts += counts.sum(dim=0)[:, None]
        self._sums += values.sum(dim=0)
        self._squares += values.square().sum(dim=0)

    def mean_and_scale(self, added_variance: Tensor | float = 0.0) -> tuple[Tensor, Tensor]:
        rows = (torch.arange(len(self._counts)) * (self._counts[:, 0] > 0)).cummax(dim=0).values
        mean = (self._sums / self._counts)[rows]
        variance = (self._squares / self._counts)[rows] - mean.square() + added_variance
        return mean, variance.clamp(min=0).sqrt().clamp(min=MIN_SCALE)


def measure(
    data: TrainingSet, state_noise: float, absolute_names: tuple[str, ...] = (), mirror: Mirror | None = None
) -> Measurement:
    """Over targets alone. Relative actions are measured from the noisy state, so its variance is part of theirs."""
    contract, anchors = data.contract, Anchors(data.contract, absolute_names)
    states = Moments(1, len(contract.state_names))
    relative, absolute = (Moments(contract.horizon, len(contract.action_names)) for _ in range(2))
    count = min(len(data), MEASURED_FRAMES)
    for frames in (torch.arange(count) * len(data) // count).split(FRAMES_AT_ONCE):
        (state, chunks), is_target = data.states_and_chunks(frames), data.is_target(frames)
        if mirror:
            state, chunks = torch.cat([state, mirror.state(state)]), torch.cat([chunks, mirror.action(chunks)])
            is_target = is_target.repeat(2, 1)
        states.add(state[:, None], torch.ones(len(state), 1))
        relative.add(chunks - anchors(state), is_target)
        absolute.add(chunks, is_target)
    state_mean, state_scale = states.mean_and_scale()
    actions = relative.mean_and_scale(anchors(state_noise * state_scale)[0].square())
    statistics = as_statistics(contract, state_mean[0], state_scale[0], *actions, absolute_names)
    return Measurement(statistics, torch.stack(absolute.mean_and_scale()).float())


def as_statistics(
    contract: Contract,
    state_mean: Tensor,
    state_scale: Tensor,
    action_mean: Tensor,
    action_scale: Tensor,
    absolute: tuple[str, ...],
) -> Statistics:
    # In float32, the least scale rounds to just below itself.
    state_scale, action_scale = (scale.double().clamp(min=MIN_SCALE) for scale in (state_scale, action_scale))
    states = zip(contract.state_names, state_mean.tolist(), state_scale.tolist(), strict=True)
    actions = zip(contract.action_names, action_mean.T.tolist(), action_scale.T.tolist(), strict=True)
    return Statistics(
        state={name: StateSpread(mean=mean, scale=scale) for name, mean, scale in states},
        action={name: ActionSpread(mean=mean, scale=scale) for name, mean, scale in actions},
        absolute=absolute,
    )

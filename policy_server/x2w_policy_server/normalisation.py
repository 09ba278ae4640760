"""Between the wire's absolute SI values and the model's. Nothing outside the server sees the model's."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from x2w_policy_server.statistics import Statistics
from x2w_proto.contract import Contract
from x2w_proto.layout import EFFORT, VELOCITY

INPUT_LIMIT = 8.0
"""Normalised inputs are clamped to this many scales, so that one wild value can't drown the rest."""


def is_rate(name: str) -> bool:
    """Whether a value is a velocity or an effort. A wheel's velocity has the same name as a state and as an action."""
    return name.endswith((VELOCITY, EFFORT))


class Anchors(nn.Module):
    """What each action is measured from: a position from the state value of the same name, and all else from zero."""

    is_relative: Tensor
    state_columns: Tensor

    def __init__(self, contract: Contract, absolute: Collection[str] = ()) -> None:
        super().__init__()
        names = enumerate(contract.state_names)
        columns = {name: column for column, name in names if not (is_rate(name) or name in absolute)}
        is_relative = torch.tensor([name in columns for name in contract.action_names])
        state_columns = torch.tensor([columns.get(name, 0) for name in contract.action_names])
        self.register_buffer("is_relative", is_relative, persistent=False)
        self.register_buffer("state_columns", state_columns, persistent=False)

    def forward(self, state: Tensor) -> Tensor:
        """Batch × 1 × action columns."""
        return torch.where(self.is_relative, state[:, self.state_columns], 0.0)[:, None]


class Normaliser(nn.Module):
    """Actions are batch × horizon × columns. Each row has its own scale, so the nearest are the most precise."""

    state_mean: Tensor
    state_scale: Tensor
    action_mean: Tensor
    action_scale: Tensor

    def __init__(self, statistics: Statistics, contract: Contract) -> None:
        super().__init__()
        statistics.require_fit(contract)
        self.anchors = Anchors(contract, statistics.absolute)
        state = [statistics.state[name] for name in contract.state_names]
        action = [statistics.action[name] for name in contract.action_names]
        for name, values in {
            "state_mean": torch.tensor([spread.mean for spread in state]),
            "state_scale": torch.tensor([spread.scale for spread in state]),
            "action_mean": torch.tensor([spread.mean for spread in action]).T.contiguous(),
            "action_scale": torch.tensor([spread.scale for spread in action]).T.contiguous(),
        }.items():
            self.register_buffer(name, values, persistent=False)

    def normalise_state(self, state: Tensor) -> Tensor:
        return ((state - self.state_mean) / self.state_scale).clamp(-INPUT_LIMIT, INPUT_LIMIT)

    def normalise_actions(self, actions: Tensor, state: Tensor) -> Tensor:
        return (actions - self.anchors(state) - self.action_mean) / self.action_scale

    def absolute_actions(self, normalised: Tensor, state: Tensor) -> Tensor:
        return normalised * self.action_scale + self.action_mean + self.anchors(state)

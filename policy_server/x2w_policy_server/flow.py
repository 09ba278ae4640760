"""Flow matching with a prefix. The path is x_t = (1 − t) noise + t chunk, so t = 0 is noise and t = 1 is clean.

Chunks are normalised, and shaped batch × draws × horizon × columns. Each row has one of the expert's flags.
Callers give unit noise. The expert sees open rows divided by `noise_scale`, which keeps them at unit size.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from x2w_policy_server.action_expert import HIDDEN_ROW, OPEN_ROW, PREFIX_ROW, ActionExpert, Context
from x2w_policy_server.config import ModelConfig
from x2w_policy_server.normalisation import INPUT_LIMIT


def draw_times(shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Beta(1, 1.5), by its inverse distribution function. Most of the mass is at high noise."""
    return 1 - torch.rand(shape, generator=generator) ** (2 / 3)


def row_flags(delays: Tensor, hidden_rows: Tensor, horizon: int) -> Tensor:
    """The first `delays` rows are the prefix, and the first `hidden_rows` of those are withheld."""
    rows = torch.arange(horizon, device=delays.device)
    prefix = torch.where(rows < hidden_rows[..., None], HIDDEN_ROW, PREFIX_ROW)
    return torch.where(rows < delays[..., None], prefix, OPEN_ROW)


def _with_prefix(config: ModelConfig, noisy: Tensor, chunk: Tensor, flags: Tensor) -> Tensor:
    shown = torch.where(flags[..., None] == PREFIX_ROW, chunk.clamp(-INPUT_LIMIT, INPUT_LIMIT), 0.0)
    if config.head == "regression":
        return shown
    return torch.where(flags[..., None] == OPEN_ROW, noisy / config.noise_scale, shown)


def flow_loss(
    expert: ActionExpert,
    config: ModelConfig,
    context: Context,
    chunk: Tensor,
    flags: Tensor,
    noise: Tensor,
    times: Tensor,
    roughness_weight: float = 0.0,
    is_target: Tensor | None = None,
    linear_from: float = 0.0,
) -> Tensor:
    """The mean squared error over the open rows, plus that of its second differences.

    `times` is batch × draws. `is_target` is batch × horizon, and open rows where it is false count in neither term.
    With `linear_from`, errors beyond that size count by their size in the first term, and not by its square.
    """
    noise, times = config.noise_scale * noise, times * (config.head != "regression")
    noisy = torch.lerp(noise, chunk, times[..., None, None])
    rows = _with_prefix(config, noisy, chunk, flags)
    output = expert(context, rows, flags, expert.adaln(times), expert.adaln(times.new_ones(())))
    target = chunk - noise if config.head == "flow" else chunk
    is_known = torch.ones_like(flags, dtype=torch.bool) if is_target is None else is_target[:, None]
    is_open = (flags == OPEN_ROW) & is_known
    error = (output - target) * is_open[..., None]
    roughness = (error[..., 2:, :] - 2 * error[..., 1:-1, :] + error[..., :-2, :]) * is_known[..., 2:, None]
    costs = (error.square() + linear_from**2).sqrt() - linear_from if linear_from else error.square()
    return (costs.sum() + roughness_weight * roughness.square().sum()) / (is_open.sum() * error.shape[-1])


class Problem(NamedTuple):
    """What stays the same from one Euler step to the next."""

    context: Context
    prefix: Tensor
    """A whole chunk, of which `flags` says what counts."""
    flags: Tensor


def euler_step(
    expert: ActionExpert, config: ModelConfig, problem: Problem, rows: Tensor, time: Tensor, adaln: Sequence[Tensor]
) -> Tensor:
    """`adaln` is that of `time` and that of t = 1."""
    context, prefix, flags = problem
    output = expert(context, _with_prefix(config, rows, prefix, flags), flags, *adaln)
    return rows + (output if config.head == "flow" else (output - rows) / (1 - time)) / config.euler_steps


def integrate(
    expert: ActionExpert, config: ModelConfig, problem: Problem, noise: Tensor, step: Callable[..., Tensor] = euler_step
) -> Tensor:
    """From noise to a chunk, of which only the open rows mean anything."""
    *noisy, clean = expert.adaln.derived().unbind()
    times, rows = torch.arange(len(noisy), device=noise.device) / len(noisy), config.noise_scale * noise
    for time, vectors in zip(times.unbind(), noisy, strict=True):
        rows = step(expert, config, problem, rows, time, (vectors, clean))
    return rows

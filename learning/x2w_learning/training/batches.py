"""Each step's batch, drawn from the seed and the step alone, so that a resumed run sees what an unbroken one does."""

from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from x2w_learning.training.mirror import Mirror
from x2w_learning.training.recipe import Recipe
from x2w_learning.training.resident_set import ResidentSet
from x2w_learning.training.training_set import Samples, TrainingSet
from x2w_policy_server.action_expert import OPEN_ROW
from x2w_policy_server.flow import draw_times, row_flags
from x2w_policy_server.normalisation import Normaliser, is_rate
from x2w_policy_server.observation import Observation
from x2w_proto.contract import Contract

Nested = TypeVar("Nested")
WHITE = 255.0
DRIFT_TAIL_ROWS = 4
AUXILIARY_ROWS = 5
ALL = slice(None)


class Lighting(NamedTuple):
    """A change of light for each sample, the same in all its cameras. Both are batch × 1 × 1 × RGB."""

    gain: Tensor
    offset: Tensor

    def apply(self, images: Tensor) -> Tensor:
        # A whole line of pixels at a time, because three colours are too few for vector instructions.
        gain, offset = (part[:, 0].repeat(1, 1, images.shape[2]) for part in self)
        return images.flatten(2).to(gain.dtype, copy=True).mul_(gain).add_(offset).clamp_(0, WHITE).view(images.shape)


class Batch(NamedTuple):
    observation: Observation
    lighting: Lighting
    """Not yet applied to the observation, so that a compiled step can fuse it with cutting the patches."""
    absolute_chunks: Tensor
    is_target: Tensor
    """Batch × horizon. The other rows count in no loss."""
    chunks: Tensor
    """Normalised: batch × draws × horizon × columns. What follows has one entry for each noise draw too."""
    flags: Tensor
    noise: Tensor
    times: Tensor
    loss_shares: Tensor
    """Of the flow loss's targets and the auxiliary loss's. They add up to 1 over the micro-batches of a step."""


def auxiliary_rows(horizon: int) -> Tensor:
    return torch.linspace(0, horizon - 1, AUXILIARY_ROWS).round().long()


def draw_lighting(recipe: Recipe, generator: torch.Generator) -> Lighting:
    def within(limit: float, colours: int) -> Tensor:
        return limit * (2 * torch.rand(recipe.batch_size, 1, 1, colours, generator=generator) - 1)

    contrast, colour = 1 + within(recipe.contrast, 1), 1 + within(recipe.channel_gain, 3)
    offset = WHITE * ((1 - contrast) / 2 + within(recipe.brightness, 1))  # contrast turns about mid-grey
    return Lighting(colour * contrast, colour * offset)


def draw_flags(recipe: Recipe, contract: Contract, is_target: Tensor, generator: torch.Generator) -> Tensor:
    """Prefixes that are often absent or mostly hidden, so that continuing one can't replace looking."""
    shape = (recipe.batch_size, recipe.noise_draws)
    has_prefix = torch.rand(shape, generator=generator) >= recipe.no_prefix_share
    delays = has_prefix * torch.randint(1, contract.max_delay + 1, shape, generator=generator)
    if recipe.short_prefix_share:
        delays = delays.where(torch.rand(shape, generator=generator) >= recipe.short_prefix_share, (delays + 1) // 2)
    # The prefix covers all of a lead-in, and leaves at least one target open.
    first_target = is_target.byte().argmax(dim=1, keepdim=True)
    delays = delays.clamp(first_target, first_target + is_target.sum(dim=1, keepdim=True) - 1)
    is_hidden = torch.rand(shape, generator=generator) < recipe.hidden_prefix_share
    return row_flags(delays, is_hidden * (delays - recipe.shown_prefix_rows), contract.horizon)


def draw_flaws(recipe: Recipe, flags: Tensor, columns: int, generator: torch.Generator) -> Tensor:
    """What makes a prefix look like the policy's own work: jitter, and a drift that the open rows then take back.

    Trained on an expert's flawless prefixes alone, a model extrapolates their last rows, and in closed loop
    amplifies its own errors.
    """
    is_prefix = flags != OPEN_ROW
    delays, rows = is_prefix.sum(dim=-1, keepdim=True), torch.arange(flags.shape[-1])
    spans = DRIFT_TAIL_ROWS + delays * (1.5 + torch.rand(delays.shape, generator=generator))
    bumps = (delays > 0) * torch.sin(torch.pi * (rows / spans).clamp(max=1)) ** 2
    drift = bumps[..., None] * torch.randn(*delays.shape, columns, generator=generator)
    jitter = is_prefix[..., None] * torch.randn(*flags.shape, columns, generator=generator)
    # Some prefixes are nearly clean, and some are much worse than usual.
    strengths = torch.randn(2, *delays.shape, 1, generator=generator)
    return recipe.prefix_drift * strengths[0] * drift + recipe.prefix_jitter * strengths[1] * jitter


def draw_batch(
    data: TrainingSet | ResidentSet,
    normaliser: Normaliser,
    recipe: Recipe,
    step: int,
    own: slice = ALL,
    mirror: Mirror | None = None,
) -> Batch:
    """On the normaliser's device. Only the `own` samples are read, but all are drawn, so division changes none."""
    device, seeds = normaliser.state_mean.device, np.random.SeedSequence([recipe.seed, step]).generate_state(2).tolist()
    frames = data.draw(recipe.batch_size, torch.Generator().manual_seed(seeds[0]))
    read = data.samples(frames[own]), data.instructions(frames[own]), data.is_target(frames)
    with device:
        generator = torch.Generator(device).manual_seed(seeds[1])
        return _dress(*on_device(read, device), data.contract, normaliser, recipe, generator, own, mirror)


def on_device(tensors: Nested, device: torch.device) -> Nested:
    return tree_map_only(Tensor, lambda tensor: tensor.to(device), tensors)


def _dress(
    samples: Samples,
    instructions: tuple[Tensor, Tensor],
    is_target: Tensor,
    contract: Contract,
    normaliser: Normaliser,
    recipe: Recipe,
    generator: torch.Generator,
    own: slice,
    mirror: Mirror | None,
) -> Batch:
    size, scale, (images, true_state, chunks) = recipe.batch_size, normaliser.action_scale, samples
    if mirror:
        images, true_state, chunks = mirror.apply(torch.rand(size, generator=generator)[own] < 0.5, *samples)

    # The noisy state is also the one that actions are measured from. The absolute target stays exact, and the
    # model learns to steer back from a displaced state.
    state_noise = torch.randn(size, len(contract.state_names), generator=generator)
    rates = torch.tensor([is_rate(name) for name in contract.state_names])
    spread = torch.where(rates, recipe.rate_noise, recipe.state_noise) * normaliser.state_scale
    state = true_state + spread * state_noise[own]
    is_dropped = rates & (torch.rand(size, 1, generator=generator) < recipe.rate_dropout)
    shown_state = normaliser.normalise_state(state)
    if recipe.shown_state_noise:
        shown_state += recipe.shown_state_noise * torch.randn(state_noise.shape, generator=generator)[own]
    shown_state.masked_fill_(is_dropped[own], 0.0)

    flags = draw_flags(recipe, contract, is_target, generator)
    flaws = draw_flaws(recipe, flags, chunks.shape[-1], generator)[own] * scale[contract.max_delay // 2] / scale
    targets = (flags == OPEN_ROW) & is_target[:, None], is_target[:, auxiliary_rows(contract.horizon)]
    return Batch(
        observation=Observation(tuple(images), *instructions, shown_state),
        lighting=Lighting(*(part[own] for part in draw_lighting(recipe, generator))),
        absolute_chunks=chunks,
        is_target=is_target[own],
        chunks=normaliser.normalise_actions(chunks, state)[:, None] + flaws,
        flags=flags[own],
        noise=torch.randn(size, recipe.noise_draws, *chunks.shape[1:], generator=generator)[own],
        times=draw_times((size, recipe.noise_draws), generator)[own],
        loss_shares=torch.stack([counted[own].sum() / counted.sum().clamp(min=1) for counted in targets]),
    )

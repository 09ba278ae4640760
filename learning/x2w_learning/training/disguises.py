"""Changes to a sample's pictures that keep a model from knowing an episode by its looks, and recalling its actions."""

from collections.abc import Sequence

import torch
from torch import Tensor

from x2w_learning.training.recipe import Recipe


def disguise(images: Sequence[Tensor], recipe: Recipe, generator: torch.Generator, own: slice) -> tuple[Tensor, ...]:
    """`images` has the `own` samples of each camera. A sample's hue turns alike in all of them."""
    if not (recipe.hue_turn or recipe.image_shift):
        return tuple(images)
    draws = (
        2 * torch.rand(recipe.batch_size, 1 + 2 * len(images), generator=generator, device=generator.device)[own] - 1
    )
    turns, shifts = torch.pi * recipe.hue_turn * draws[:, 0], recipe.image_shift * draws[:, 1:].unflatten(1, (-1, 2))
    # A turn about the axis of greys has the same three numbers in each row.
    thirds = torch.arange(3, device=draws.device) * 2 * torch.pi / 3
    colours = (1 + 2 * torch.cos(turns[:, None, None] + thirds[:, None] - thirds)) / 3
    return tuple(
        (_shifted(image, shift).flatten(1, 2).float() @ colours).round_().clamp_(0, 255).byte().view_as(image)
        for image, shift in zip(images, shifts.unbind(1), strict=True)
    )


def _shifted(images: Tensor, shares: Tensor) -> Tensor:
    """By whole pixels, which blurs nothing. The edge is repeated."""
    rows, columns = (
        (torch.arange(size, device=images.device) + (size * share[:, None]).round().long()).clamp(0, size - 1)
        for size, share in zip(images.shape[1:3], shares.T, strict=True)
    )
    return images[torch.arange(len(images), device=images.device)[:, None, None], rows[:, :, None], columns[:, None]]

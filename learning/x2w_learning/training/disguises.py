"""Changes to a sample's pictures that keep a model from knowing an episode by its looks, and recalling its actions."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from x2w_learning.training.recipe import Recipe

GREY_AXIS = np.ones(3) / np.sqrt(3)


def disguise(images: Sequence[Tensor], recipe: Recipe, generator: torch.Generator, own: slice) -> tuple[Tensor, ...]:
    """In place. `images` has the `own` samples of each camera. A sample's hue turns alike in all of them."""
    if not (recipe.hue_turn or recipe.image_shift):
        return tuple(images)
    draws = (2 * torch.rand(recipe.batch_size, 1 + 2 * len(images), generator=generator) - 1)[own].numpy()
    for sample, (turn, *shifts) in enumerate(draws):
        colours, _ = cv2.Rodrigues(np.pi * recipe.hue_turn * turn * GREY_AXIS)
        for camera, (right, down) in zip(images, np.reshape(shifts, (-1, 2)), strict=True):
            image = camera[sample].numpy()
            size = image.shape[1::-1]
            move = np.array([[1, 0, right * recipe.image_shift * size[0]], [0, 1, down * recipe.image_shift * size[1]]])
            image[:] = cv2.warpAffine(cv2.transform(image, colours), move, size, borderMode=cv2.BORDER_REPLICATE)
    return tuple(images)

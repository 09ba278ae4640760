"""The model's input, which serving and training both build with these two names."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from x2w_proto.contract import CameraSpec
from x2w_proto.images import decode_image


class Observation(NamedTuple):
    """A batch. Samples that share an instruction share its row, and the backbone reads that row once."""

    images: tuple[Tensor, ...]
    """For each camera in the contract's order: batch × height × width × RGB, from 0 to 255."""
    instructions: Tensor
    """From `tokenize`."""
    instruction_index: Tensor
    """Each sample's row in `instructions`."""
    state: Tensor
    """Batch × state values, normalised."""


def decode_pixels(jpegs: Sequence[bytes], camera: CameraSpec) -> Tensor:
    """One camera's entry in `Observation.images`."""
    return torch.from_numpy(np.stack([decode_image(jpeg, camera) for jpeg in jpegs]))

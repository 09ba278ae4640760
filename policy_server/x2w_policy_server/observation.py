"""A batch as training gives it to the model."""

from typing import NamedTuple

from torch import Tensor


class Observation(NamedTuple):
    """A batch. Samples that share an instruction share its row, and the backbone reads that row once."""

    images: tuple[Tensor, ...]
    """For each camera in the contract's order: batch × height × width × RGB, from 0 to 255."""
    instructions: Tensor
    """From the `Tokenizer`."""
    instruction_index: Tensor
    """Each sample's row in `instructions`."""
    state: Tensor
    """Batch × state values, normalised."""

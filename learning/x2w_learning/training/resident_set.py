"""A training set that is decoded once into a GPU's memory. A small model learns faster there than cores can decode."""

from collections.abc import Iterable

import torch
from torch import Tensor

from x2w_learning.training.training_set import Samples, TrainingSet


def resident_bytes(data: TrainingSet) -> int:
    images, *values = data.samples(torch.tensor([0]))
    return len(data) * sum(each.nbytes for each in (*images, *values))


class ResidentSet:
    def __init__(self, data: TrainingSet, in_order: Iterable[Samples], device: torch.device) -> None:
        """`in_order` has all of `data`."""
        self.contract, self.draw = data.contract, data.draw
        self.instructions, self.is_target = data.instructions, data.is_target
        self._tables: list[Tensor] = []
        first = 0
        for images, states, chunks in in_order:
            parts = (*images, states, chunks)
            self._tables = self._tables or [each.new_empty(len(data), *each.shape[1:], device=device) for each in parts]
            for table, part in zip(self._tables, parts, strict=True):
                table[first : first + len(part)] = part
            first += len(states)

    def samples(self, frames: Tensor) -> Samples:
        frames = frames.to(self._tables[0].device)
        *images, states, chunks = (table[frames] for table in self._tables)
        return Samples(images, states, chunks)

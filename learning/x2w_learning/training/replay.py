"""Replays a training step as one CUDA graph. A small model's step is otherwise nearly all launching of kernels."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from x2w_learning.training.batches import Batch

PLAIN_STEPS = 3
"""Before the capture, in which kernels are compiled and the optimiser makes its state."""


class Replayed:
    def __init__(self, learn: Callable[[Sequence[Batch]], Tensor]) -> None:
        self._learn, self._stream, self._steps = learn, torch.cuda.Stream(), 0
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self, parts: Sequence[Batch]) -> Tensor:
        """Every step's batches must have the same shapes. The result lasts until the next."""
        self._steps += 1
        if self._steps <= PLAIN_STEPS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = self._learn(parts)
            torch.cuda.current_stream().wait_stream(self._stream)
            return result
        if self._steps == PLAIN_STEPS + 1:
            self._parts = tree_map(torch.clone, parts)
            # The loader's threads go on using the GPU.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._result = self._learn(self._parts)
        for fixed, new in zip(tree_leaves(self._parts), tree_leaves(parts), strict=True):
            fixed.copy_(new)
        self._graph.replay()
        return self._result

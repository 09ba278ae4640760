"""Muon: momentum whose update to each weight matrix is orthogonalised, so that weak directions learn as fast as strong.

torch.optim.Muon takes only 2-D weights, which leaves out the patch embedding, and always computes in bfloat16.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from x2w_learning.training.placement import placed_like, whole

MOMENTUM = 0.9
NEWTON_SCHULZ_STEPS = 5
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
"""Keller Jordan's odd quintic, which moves every singular value in (0, 1] to near 1."""
ADAM_UPDATE_RMS = 0.2
"""Updates are scaled to the size of Adam's, so that one learning rate serves both."""
STACK_VALUES = 2**25
"""Matrices of one shape are orthogonalised together, up to this many values, which bounds the working memory."""


def orthogonalise(matrices: Tensor) -> Tensor:
    """Each matrix of a stack, with its singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear)
    return matrices


class Muon:
    def __init__(self, weights: Iterable[Tensor], weight_decay: float, precision: torch.dtype) -> None:
        self.state: dict[Tensor, dict[str, Tensor]] = {}
        self._weight_decay = weight_decay
        self._precision = precision
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for weight in weights:
            self.state[weight] = {"momentum": torch.zeros_like(weight)}
            by_shape[weight.shape].append(weight)
        self._stacks: list[list[Tensor]] = []
        for shape, alike in by_shape.items():
            height = max(1, STACK_VALUES // shape.numel())
            self._stacks += [alike[first : first + height] for first in range(0, len(alike), height)]

    @torch.no_grad()
    def step(self, learning_rate: Tensor) -> None:
        kept = 1 - learning_rate * self._weight_decay
        for weights in self._stacks:
            updates = orthogonalise(torch.stack([self._advance(weight) for weight in weights]))
            size = learning_rate * ADAM_UPDATE_RMS * max(updates.shape[1:]) ** 0.5
            for weight, update in zip(weights, updates.float() * size, strict=True):
                weight.mul_(kept).sub_(placed_like(update.reshape(weight.shape), weight))

    def _advance(self, weight: Tensor) -> Tensor:
        """Nesterov's direction, as a whole matrix. A layer above the last exposed one has no gradient."""
        gradient = torch.zeros_like(weight) if weight.grad is None else weight.grad
        momentum = self.state[weight]["momentum"].lerp_(gradient, 1 - MOMENTUM)
        return whole(gradient.lerp(momentum, MOMENTUM).to(self._precision)).flatten(1)

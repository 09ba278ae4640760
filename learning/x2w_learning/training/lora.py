"""LoRA: the backbone is frozen, and each of its linear layers learns a change of low rank. The expert trains whole."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from x2w_learning.training.placement import whole


class Adapted(nn.Module):
    """A linear layer whose matrix is `weight + up @ down`. It starts as the layer that it replaces."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.requires_grad_(False)
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) * layer.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, hidden: Tensor) -> Tensor:
        change = functional.linear(functional.linear(hidden, self.down), self.up)
        return functional.linear(hidden, self.weight, self.bias) + change


def adapt(backbone: nn.Module, rank: int) -> None:
    backbone.requires_grad_(False)
    for name, layer in list(backbone.named_modules()):
        if isinstance(layer, nn.Linear):
            backbone.set_submodule(name, Adapted(layer, rank))


@torch.no_grad()
def merged_weights(model: nn.Module, keep: bool) -> dict[str, Tensor]:
    """A plain model's weights, in float32 on the CPU. A process that doesn't `keep` them helps to gather them."""
    merged = {}
    for name, parameter in model.named_parameters():
        path, _, part = name.rpartition(".")
        layer = model.get_submodule(path)
        if isinstance(layer, Adapted) and part in ("up", "down"):
            continue
        weight = whole(parameter.detach()).float()
        if isinstance(layer, Adapted) and part == "weight":
            weight = weight.addmm(whole(layer.up), whole(layer.down))
        if keep:
            merged[name] = weight.cpu()
    return merged

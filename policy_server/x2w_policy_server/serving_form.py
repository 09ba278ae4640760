"""Rewrites a model's weights for inference. Each saving is exact up to rounding, and the forward code is unchanged."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from x2w_policy_server.layers import Settles, SideBySide
from x2w_policy_server.model import XR2
from x2w_policy_server.vision import VisionTower


class Projection(nn.Module):
    """Linear layers as one, which multiplies in `dtype` whatever its input's is."""

    def __init__(self, layers: Sequence[nn.Linear], device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()

        def joined(parts: list[Tensor]) -> nn.Parameter:
            return nn.Parameter(torch.cat([part.to(device, dtype) for part in parts]))

        self.weight = joined([layer.weight for layer in layers])
        if device.type == "cpu":  # with few tokens, MKL is up to 15% faster on a matrix that is stored by columns
            self.weight.data = self.weight.data.T.contiguous().T
        self.bias = None if layers[0].bias is None else joined([layer.bias for layer in layers])

    def forward(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden.to(self.weight.dtype), self.weight, self.bias)


@torch.no_grad()
def settle(model: XR2, device: torch.device, dtype: torch.dtype) -> None:
    """Afterwards the model owns its weights, on `device`, and can be neither trained nor saved.

    Only the large matrices take `dtype`. Residual streams, norms and the layers that touch actions stay float32.
    """
    for module in model.modules():
        if isinstance(module, Settles):
            module.settled = module.derive().contiguous()
    visual, text, adaln = model.backbone.visual, model.backbone.language_model, model.expert.adaln
    del adaln.embed, adaln.project
    if isinstance(visual, VisionTower):
        del visual.pos_embed, visual.position_mix, visual.patch_embed.proj.weight
    for part in (model.backbone, model.expert.blocks):
        _fuse(part, device, dtype)
    for module in model.modules():
        if not isinstance(module, Projection):
            kept = dtype if module is text.embed_tokens else torch.float32
            for name, weight in list(module.named_parameters(recurse=False)):
                setattr(module, name, nn.Parameter(weight.to(device, kept, copy=True)))
    model.to(device).eval().requires_grad_(False)


def _fuse(module: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
    if isinstance(module, SideBySide):
        module.fused = Projection([getattr(module, name) for name in module.widths], device, dtype)
        for name in module.widths:
            delattr(module, name)
    for name, child in list(module.named_children()):
        if isinstance(child, nn.Linear):
            setattr(module, name, Projection([child], device, dtype))
        else:
            _fuse(child, device, dtype)

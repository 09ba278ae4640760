"""The transformer parts that the vision tower, the text model and the action expert share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

NORM_EPSILON = 1e-6


class KeyValues(NamedTuple):
    """Each is batch × tokens × KV heads × head width."""

    keys: Tensor
    values: Tensor

    def after(self, instructions: "KeyValues", index: Tensor) -> "KeyValues":
        """These tokens, each sample's preceded by those of its own instruction."""
        keys, values = (
            torch.cat([before.index_select(0, index), own], dim=1)
            for before, own in zip(instructions, self, strict=True)
        )
        return KeyValues(keys, values)


def attend(queries: Tensor, memory: KeyValues, visible: Tensor | None = None) -> Tensor:
    """Grouped attention, from batch × tokens × heads × head width to batch × tokens × width.

    `visible` is batch × queries (or 1) × keys.
    """
    if queries.requires_grad and queries.is_cpu:
        return _attend_by_products(queries, memory, visible)
    mixed = functional.scaled_dot_product_attention(
        queries.transpose(1, 2),
        memory.keys.transpose(1, 2),
        memory.values.transpose(1, 2),
        attn_mask=None if visible is None else visible[:, None],
        enable_gqa=True,
    )
    return mixed.transpose(1, 2).flatten(2)


def _attend_by_products(queries: Tensor, memory: KeyValues, visible: Tensor | None) -> Tensor:
    """For training on a CPU, where the fused kernel's backward pass is several times slower at these sizes."""
    batch, tokens, _, head_width = queries.shape
    kv_heads = memory.keys.shape[2]
    # Heads that share keys go in as more queries, which makes fewer and larger products.
    grouped = (queries * head_width**-0.5).transpose(1, 2).reshape(batch, kv_heads, -1, head_width)
    scores = grouped @ memory.keys.transpose(1, 2).contiguous().mT
    if visible is not None:
        by_head = scores.unflatten(2, (-1, tokens))
        scores = (by_head + torch.where(visible, 0.0, -torch.inf)[:, None, None]).view_as(scores)
    mixed = scores.softmax(dim=-1) @ memory.values.transpose(1, 2)
    return mixed.view(batch, -1, tokens, head_width).transpose(1, 2).flatten(2)


def rotary_frequencies(count: int, theta: float) -> Tensor:
    """Radians a position, falling geometrically from 1 towards 1 / theta."""
    return theta ** -(torch.arange(count) / count)


def rotary_table(angles: Tensor) -> Tensor:
    """Tokens × frequencies of radians, as the tokens × (cos, sin) × 1 × head width that `rotate` takes."""
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([torch.cat([cos, cos], dim=-1), torch.cat([-sin, sin], dim=-1)], dim=1)[:, :, None]


def rotate(heads: Tensor, table: Tensor) -> Tensor:
    """Rotary position encoding, which pairs each value in a head's first half with one in its second."""
    first, second = heads.chunk(2, dim=-1)
    return (heads * table[:, 0] + torch.cat([second, first], dim=-1) * table[:, 1]).to(heads.dtype)


class RMSNorm(nn.Module):
    """Computes in its weight's precision, which under autocast is higher than its input's."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, hidden: Tensor) -> Tensor:
        return functional.rms_norm(hidden.to(self.weight.dtype), self.weight.shape, self.weight, NORM_EPSILON)


class SwiGLU(nn.Module):
    def __init__(self, width: int, mlp_width: int) -> None:
        super().__init__()
        self.gate_proj = nn.Linear(width, mlp_width, bias=False)
        self.up_proj = nn.Linear(width, mlp_width, bias=False)
        self.down_proj = nn.Linear(mlp_width, width, bias=False)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.down_proj(functional.silu(self.gate_proj(hidden)) * self.up_proj(hidden))


class GroupedProjections(nn.Module):
    """The four projections of an attention whose query heads share fewer key and value heads."""

    def __init__(self, width: int, memory_width: int, heads: int, kv_heads: int, head_width: int) -> None:
        super().__init__()
        self.head_shape = (-1, head_width)
        self.q_proj = nn.Linear(width, heads * head_width, bias=False)
        self.k_proj = nn.Linear(memory_width, kv_heads * head_width, bias=False)
        self.v_proj = nn.Linear(memory_width, kv_heads * head_width, bias=False)
        self.o_proj = nn.Linear(heads * head_width, width, bias=False)

    def queries(self, hidden: Tensor) -> Tensor:
        return self.q_proj(hidden).unflatten(-1, self.head_shape)

    def key_values(self, memory: Tensor) -> KeyValues:
        keys, values = self.k_proj(memory), self.v_proj(memory)
        return KeyValues(keys.unflatten(-1, self.head_shape), values.unflatten(-1, self.head_shape))

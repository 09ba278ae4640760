"""The transformer parts that the vision tower, the text model and the action expert share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

NORM_EPSILON = 1e-6


class KeyValues(NamedTuple):
    """Each is batch × tokens × KV heads × head width."""

    keys: Tensor
    values: Tensor

    def after(self, earlier: Tensor) -> "KeyValues":
        """These tokens, preceded by `earlier` ones, which are batch × (keys, values) × the rest."""
        keys, values = earlier.unbind(1)
        return KeyValues(torch.cat([keys, self.keys], dim=1), torch.cat([values, self.values], dim=1))


def stacked(memories: Sequence[KeyValues]) -> Tensor:
    """Batch × layers × (keys, values) × tokens × KV heads × head width."""
    return torch.stack([torch.stack(memory, dim=1) for memory in memories], dim=1)


def attend(queries: Tensor, memory: KeyValues, bias: Tensor | None = None) -> Tensor:
    """Grouped attention, from batch × tokens × heads × head width to batch × tokens × width.

    `bias` is from `attention_bias`.
    """
    batch, tokens, _, head_width = queries.shape
    keys, values = memory.keys.transpose(1, 2), memory.values.transpose(1, 2)
    # Heads that share keys go in as more queries. That makes fewer and larger products, and on a GPU only
    # ungrouped attention has a fused kernel that takes a mask.
    grouped = queries.to(values.dtype).transpose(1, 2).reshape(batch, keys.shape[1], -1, head_width)
    if queries.requires_grad and queries.is_cpu:  # the fused kernel's backward pass is several times slower there
        scores = (grouped * head_width**-0.5) @ keys.contiguous().mT
        mixed = (scores if bias is None else scores + bias).softmax(dim=-1) @ values
    else:
        mask = None if bias is None else bias.to(values.dtype)
        mixed = functional.scaled_dot_product_attention(grouped, keys, values, attn_mask=mask)
    return mixed.reshape(batch, -1, tokens, head_width).transpose(1, 2).flatten(2)


def attention_bias(visible: Tensor, heads_per_key: int = 1) -> Tensor:
    """`visible` is batch × queries × keys. One row serves all queries and heads, so it needs no `heads_per_key`."""
    return torch.where(visible, 0.0, -torch.inf).repeat(1, heads_per_key, 1)[:, None]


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


class SideBySide(nn.Module):
    """Has linear layers that read the same input. For serving, one layer with all their weights replaces them."""

    fused: nn.Module | None

    def __init__(self, **layers: nn.Linear) -> None:
        super().__init__()
        self.widths = {name: layer.out_features for name, layer in layers.items()}
        self.fused = None
        for name, layer in layers.items():
            self.add_module(name, layer)

    def each(self, hidden: Tensor) -> Sequence[Tensor]:
        if self.fused is None:
            return [getattr(self, name)(hidden) for name in self.widths]
        return self.fused(hidden).split(list(self.widths.values()), dim=-1)


class Settles(nn.Module, ABC):
    """Has a value that follows from its weights alone. For serving, it is computed once."""

    settled: Tensor | None

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("settled", None, persistent=False)

    @abstractmethod
    def derive(self) -> Tensor: ...

    def derived(self) -> Tensor:
        return self.derive() if self.settled is None else self.settled


class SwiGLU(SideBySide):
    def __init__(self, width: int, mlp_width: int) -> None:
        super().__init__(gate_proj=unbiased(width, mlp_width), up_proj=unbiased(width, mlp_width))
        self.down_proj = unbiased(mlp_width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        gate, up = self.each(hidden)
        return self.down_proj(functional.silu(gate) * up)


class SelfAttention(SideBySide):
    """The projections of an attention whose query heads share fewer key and value heads."""

    def __init__(self, width: int, heads: int, kv_heads: int, head_width: int) -> None:
        query_width, key_width = heads * head_width, kv_heads * head_width
        super().__init__(
            q_proj=unbiased(width, query_width), k_proj=unbiased(width, key_width), v_proj=unbiased(width, key_width)
        )
        self.o_proj = unbiased(query_width, width)
        self.head_shape = (-1, head_width)

    def project(self, hidden: Tensor) -> tuple[Tensor, KeyValues]:
        queries, keys, values = (part.unflatten(-1, self.head_shape) for part in self.each(hidden))
        return queries, KeyValues(keys, values)


class CrossAttention(SideBySide):
    def __init__(self, width: int, memory_width: int, heads: int, kv_heads: int, head_width: int) -> None:
        query_width, key_width = heads * head_width, kv_heads * head_width
        super().__init__(k_proj=unbiased(memory_width, key_width), v_proj=unbiased(memory_width, key_width))
        self.q_proj, self.o_proj = unbiased(width, query_width), unbiased(query_width, width)
        self.head_shape = (-1, head_width)

    def key_values(self, states: Tensor) -> KeyValues:
        return KeyValues(*(part.unflatten(-1, self.head_shape) for part in self.each(states)))

    def forward(self, hidden: Tensor, memory: KeyValues, bias: Tensor) -> Tensor:
        return self.o_proj(attend(self.q_proj(hidden).unflatten(-1, self.head_shape), memory, bias))


def unbiased(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=False)

"""The layers of Qwen3-VL's text model, and its interleaved M-RoPE. Weights have transformers' names and shapes."""

from torch import Tensor, nn

from x2w_policy_server.config import TextConfig
from x2w_policy_server.layers import (
    KeyValues,
    RMSNorm,
    SelfAttention,
    SwiGLU,
    attend,
    rotary_frequencies,
    rotary_table,
    rotate,
)

EMBEDDING_STD = 0.2
"""About the size of an image token at the start of training."""


def mrope_table(positions: Tensor, config: TextConfig) -> Tensor:
    """`positions` is tokens × (sequence, row, column). Frequencies take the three in turn while a section lasts."""
    count = config.head_width // 2
    axes = [index % 3 if index // 3 < config.rope_sections[index % 3] else 0 for index in range(count)]
    return rotary_table(positions[:, axes] * rotary_frequencies(count, config.rope_theta))


class TextAttention(SelfAttention):
    def __init__(self, config: TextConfig) -> None:
        super().__init__(config.width, config.heads, config.kv_heads, config.head_width)
        self.q_norm = RMSNorm(config.head_width)
        self.k_norm = RMSNorm(config.head_width)

    def rotated(self, hidden: Tensor, rotary: Tensor) -> tuple[Tensor, KeyValues]:
        queries, (keys, values) = self.project(hidden)
        keys = rotate(self.k_norm(keys), rotary).to(values.dtype)
        return rotate(self.q_norm(queries), rotary), KeyValues(keys, values)


class TextLayer(nn.Module):
    def __init__(self, config: TextConfig) -> None:
        super().__init__()
        self.input_layernorm = RMSNorm(config.width)
        self.self_attn = TextAttention(config)
        self.post_attention_layernorm = RMSNorm(config.width)
        self.mlp = SwiGLU(config.width, config.mlp_width)

    def forward(self, hidden: Tensor, rotary: Tensor, bias: Tensor, earlier: Tensor) -> Tensor:
        """The new states of tokens that follow an instruction, whose keys and values are `earlier`."""
        queries, own = self.self_attn.rotated(self.input_layernorm(hidden), rotary)
        return self._mix(hidden, queries, own.after(earlier), bias)

    def read(self, hidden: Tensor, rotary: Tensor, bias: Tensor) -> tuple[Tensor, KeyValues]:
        """An instruction's new states, and its keys and values."""
        queries, own = self.self_attn.rotated(self.input_layernorm(hidden), rotary)
        return self._mix(hidden, queries, own, bias), own

    def _mix(self, hidden: Tensor, queries: Tensor, memory: KeyValues, bias: Tensor) -> Tensor:
        hidden = hidden + self.self_attn.o_proj(attend(queries, memory, bias))
        return hidden + self.mlp(self.post_attention_layernorm(hidden))


class TextModel(nn.Module):
    """Holds the weights. The backbone runs the layers, because it alone knows where the images are."""

    def __init__(self, config: TextConfig) -> None:
        super().__init__()
        self.embed_tokens = nn.Embedding(config.vocabulary.size, config.width)
        nn.init.normal_(self.embed_tokens.weight, std=EMBEDDING_STD)
        self.layers = nn.ModuleList(TextLayer(config) for _ in range(config.depth))
        self.norm = RMSNorm(config.width)

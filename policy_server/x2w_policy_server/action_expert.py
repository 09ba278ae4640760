"""The diffusion transformer that denoises a chunk, reading one backbone layer in each block.

Its tensors are batch × draws × tokens × width. The draws are noisy versions of one sample, and share its context.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from x2w_policy_server.backbone import Features
from x2w_policy_server.config import KeypointConfig, ModelConfig
from x2w_policy_server.layers import (
    NORM_EPSILON,
    CrossAttention,
    KeyValues,
    SelfAttention,
    Settles,
    SwiGLU,
    attend,
    attention_bias,
    rotary_frequencies,
    stacked,
)
from x2w_proto.contract import Contract

OPEN_ROW, PREFIX_ROW, HIDDEN_ROW = 0.0, 1.0, -1.0
"""The flag that goes in with each row. A hidden row belongs to the prefix, but its values are withheld."""

BLOCK_VECTORS = 9
"""adaLN's shift, scale and gate, for each of a block's three parts."""
OUTPUT_VECTORS = 2
TIME_FREQUENCIES = 16
FASTEST_TIME_FREQUENCY = 30.0
"""Radians over the whole flow. The slowest is about 1."""
POSITION_STD = 0.5
JOINED_STATE_GAIN = 3.0
"""It brings an untrained state token to the size of a camera's."""


class Context(NamedTuple):
    """All that the expert takes from an observation. It is computed once a chunk."""

    state_token: Tensor
    memories: list[KeyValues]
    bias: Tensor


def _normalise(hidden: Tensor) -> Tensor:
    return functional.layer_norm(hidden, hidden.shape[-1:], eps=NORM_EPSILON)


def _modulate(hidden: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    normalised = _normalise(hidden)
    return torch.addcmul(normalised + shift, normalised, scale)


class AdaLN(Settles):
    """Maps flow times to every block's modulation vectors. They start at zero, where each block is the identity."""

    frequencies: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        sizes = config.expert
        self.width, self.steps = sizes.width, config.euler_steps
        self.embed = nn.Sequential(
            nn.Linear(2 * TIME_FREQUENCIES, sizes.time_width),
            nn.SiLU(),
            nn.Linear(sizes.time_width, sizes.time_width),
            nn.SiLU(),
        )
        self.project = nn.Linear(sizes.time_width, (sizes.depth * BLOCK_VECTORS + OUTPUT_VECTORS) * sizes.width)
        nn.init.zeros_(self.project.weight)
        nn.init.zeros_(self.project.bias)
        frequencies = FASTEST_TIME_FREQUENCY * rotary_frequencies(TIME_FREQUENCIES, FASTEST_TIME_FREQUENCY)
        self.register_buffer("frequencies", frequencies, persistent=False)

    def derive(self) -> Tensor:
        """The vectors of each Euler step, and last those of t = 1."""
        return self(torch.linspace(0, 1, self.steps + 1, device=self.frequencies.device))

    def forward(self, times: Tensor) -> Tensor:
        """The shape of `times`, then vectors × width."""
        angles = times[..., None] * self.frequencies
        return self.project(self.embed(torch.cat([angles.cos(), angles.sin()], dim=-1))).unflatten(-1, (-1, self.width))


def _for_each_token(is_clean: Tensor, noisy: Tensor, clean: Tensor) -> list[Tensor]:
    pairs = zip(clean.unbind(-2), noisy.unsqueeze(-3).unbind(-2), strict=True)
    return [torch.where(is_clean, *pair) for pair in pairs]


class ExpertBlock(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        sizes = config.expert
        heads = (sizes.heads, sizes.kv_heads, sizes.head_width)
        self.self_attn = SelfAttention(sizes.width, *heads)
        self.cross_attn = CrossAttention(sizes.width, config.text.width, *heads)
        self.mlp = SwiGLU(sizes.width, sizes.mlp_width)

    def read(self, states: Tensor) -> KeyValues:
        return self.cross_attn.key_values(_normalise(states))

    def remember(self, scene: Tensor, positions: Tensor, earlier: Tensor) -> KeyValues:
        return self.cross_attn.key_values(_normalise(scene) + positions).after(earlier)

    def forward(
        self, hidden: Tensor, is_clean: Tensor, noisy: Tensor, clean: Tensor, memory: KeyValues, bias: Tensor
    ) -> Tensor:
        vectors = _for_each_token(is_clean, noisy, clean)
        shifts, scales, gates = vectors[0::3], vectors[1::3], vectors[2::3]

        each_draw = _modulate(hidden, shifts[0], scales[0]).flatten(0, 1)
        hidden = hidden + gates[0] * self.self_attn.o_proj(attend(*self.self_attn.project(each_draw))).view_as(hidden)

        # Queries don't interact, so all of a sample's draws go in as one sequence and the memory is never copied.
        each_sample = _modulate(hidden, shifts[1], scales[1]).flatten(1, 2)
        hidden = hidden + gates[1] * self.cross_attn(each_sample, memory, bias).view_as(hidden)

        return hidden + gates[2] * self.mlp(_modulate(hidden, shifts[2], scales[2]))


class ActionExpert(nn.Module):
    def __init__(self, config: ModelConfig, contract: Contract, scene_length: int) -> None:
        super().__init__()
        width, columns = config.expert.width, len(contract.action_names)
        self.action_tokens = contract.horizon // config.rows_per_token
        self.embed_state = nn.Sequential(
            nn.Linear(len(contract.state_names), width), nn.SiLU(), nn.Linear(width, width)
        )
        # Keypoints are as few as the state's values, and go to every token at once, with no attention to learn first.
        has_keypoints = isinstance(config.vision, KeypointConfig)
        self.join = nn.Linear(len(contract.cameras) * config.text.width + width, width) if has_keypoints else None
        self.embed_rows = nn.Linear(config.rows_per_token * (columns + 1), width)
        self.positions = nn.Parameter(POSITION_STD * torch.randn(1 + self.action_tokens, width))
        # Cross-attention has no rotary encoding. These tell it which camera, and which part of it, a token shows.
        self.scene_positions = nn.Parameter(POSITION_STD * torch.randn(scene_length, config.text.width))
        self.adaln = AdaLN(config)
        self.blocks = nn.ModuleList(ExpertBlock(config) for _ in range(config.expert.depth))
        self.output = nn.Linear(width, config.rows_per_token * columns)
        nn.init.zeros_(self.output.bias)

    def read(self, instruction_layers: list[Tensor]) -> Tensor:
        """Each block's keys and values of an instruction."""
        return stacked([block.read(states) for block, states in zip(self._blocks(), instruction_layers, strict=True)])

    def context(self, state: Tensor, features: Features, instruction_memories: Tensor) -> Context:
        parts = zip(self._blocks(), features.layers, instruction_memories.unbind(1), strict=True)
        memories = [block.remember(scene, self.scene_positions, earlier) for block, scene, earlier in parts]
        token = self.embed_state(state)
        if self.join:
            token = self.join(torch.cat([features.image_tokens.flatten(1), JOINED_STATE_GAIN * token], dim=1))
        return Context(token, memories, attention_bias(features.visible))

    def _blocks(self) -> list[ExpertBlock]:
        return [block for block in self.blocks if isinstance(block, ExpertBlock)]

    def forward(
        self, context: Context, rows: Tensor, flags: Tensor, noisy_adaln: Tensor, clean_adaln: Tensor
    ) -> Tensor:
        """The output for `rows`, which are batch × draws × horizon × columns, with one flag each.

        `noisy_adaln` is `adaln` of each draw's time, and `clean_adaln` is that of t = 1. The second goes to the
        state, and to the tokens whose rows all belong to the prefix.
        """
        batch, draws = rows.shape[:2]
        flagged = torch.cat([rows, flags[..., None]], dim=-1).reshape(batch, draws, self.action_tokens, -1)
        state = context.state_token[:, None, None].expand(-1, draws, -1, -1)
        actions = self.embed_rows(flagged) + state if self.join else self.embed_rows(flagged)
        hidden = torch.cat([state, actions], dim=2) + self.positions

        is_prefix = (flags != OPEN_ROW).unflatten(-1, (self.action_tokens, -1)).all(dim=-1)
        is_clean = functional.pad(is_prefix, (1, 0), value=True)[..., None]
        noisy, clean = noisy_adaln.split(BLOCK_VECTORS, dim=-2), clean_adaln.split(BLOCK_VECTORS, dim=-2)
        for depth, (block, memory) in enumerate(zip(self.blocks, context.memories, strict=True)):
            hidden = block(hidden, is_clean, noisy[depth], clean[depth], memory, context.bias)
        hidden = _modulate(hidden, *_for_each_token(is_clean, noisy[-1], clean[-1]))
        return self.output(hidden[:, :, 1:]).reshape(rows.shape)

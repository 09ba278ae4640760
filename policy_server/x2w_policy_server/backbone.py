"""Qwen3-VL over one sequence: the instruction, then the scene, which is each camera's tokens between two markers.

Attention is causal, so an instruction doesn't depend on the scene and is read once however many samples share it.
Rotary attention sees only differences of position, so the instruction counts up to −1 and the scene starts at 0.
The scene's positions are then the same for every prompt.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from x2w_policy_server.config import ModelConfig, VisionConfig
from x2w_policy_server.keypoints import KeypointTower
from x2w_policy_server.layers import attention_bias, stacked
from x2w_policy_server.text import TextLayer, TextModel, mrope_table
from x2w_policy_server.tokenizer import MAX_INSTRUCTION_TOKENS
from x2w_policy_server.vision import VisionTower
from x2w_proto.contract import CameraSpec


class Features(NamedTuple):
    """What the backbone makes of the images."""

    layers: list[Tensor]
    """The scene's states at the exposed layers, one for each block of the expert: batch × tokens × width."""
    visible: Tensor
    """Batch × 1 × (instruction and scene tokens): false on padding."""
    image_tokens: Tensor
    """The vision tower's output, which has seen neither instruction nor state."""


def _scene_positions(grids: Sequence[tuple[int, int]]) -> Tensor:
    """Tokens × (sequence, row, column). An image advances the sequence by its longer side."""
    positions: list[tuple[int, int, int]] = []
    opening = 0
    for rows, columns in grids:
        first, closing = opening + 1, opening + 1 + max(rows, columns)
        positions.append((opening, opening, opening))
        positions.extend((first, first + row, first + column) for row in range(rows) for column in range(columns))
        positions.append((closing, closing, closing))
        opening = closing + 1
    return torch.tensor(positions)


def _causal(present: Tensor, queries: int) -> Tensor:
    """Which of the `present` tokens each of the last `queries` may see. Padding sees itself, to stay finite."""
    keys = torch.arange(present.shape[-1], device=present.device)
    asking = keys[-queries:, None]
    return (present & (keys < asking)) | (keys == asking)


class Backbone(nn.Module):
    instruction_rotary: Tensor
    scene_rotary: Tensor

    def __init__(self, config: ModelConfig, cameras: Sequence[CameraSpec]) -> None:
        super().__init__()
        vision, width = config.vision, config.text.width
        grids = [vision.token_grid(camera) for camera in cameras]
        scene_positions = _scene_positions(grids)
        instruction_positions = torch.arange(-MAX_INSTRUCTION_TOKENS, 0)[:, None].expand(-1, 3)
        self.exposed_layers, self.vocabulary = config.exposed_layers, config.text.vocabulary
        self.heads_per_key = config.text.heads // config.text.kv_heads
        self.image_token_counts = [rows * columns for rows, columns in grids]
        self.scene_length = len(scene_positions)
        self.visual = (
            VisionTower(vision, width, cameras)
            if isinstance(vision, VisionConfig)
            else KeypointTower(vision, width, cameras)
        )
        self.language_model = TextModel(config.text)
        self.register_buffer("instruction_rotary", mrope_table(instruction_positions, config.text), persistent=False)
        self.register_buffer("scene_rotary", mrope_table(scene_positions, config.text), persistent=False)

    def read(self, tokens: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Which tokens are not padding, every layer's keys and values, and the states at the exposed layers."""
        text, length, spoken = self.language_model, tokens.shape[1], tokens != self.vocabulary.padding
        bias = attention_bias(_causal(spoken[:, None], length), self.heads_per_key)
        states, memories = [text.embed_tokens(tokens).float()], []
        for depth in range(max(*self.exposed_layers, 1)):
            layer = text.layers[depth]
            assert isinstance(layer, TextLayer)
            hidden, memory = layer.read(states[-1], self.instruction_rotary[-length:], bias)
            states.append(hidden)
            memories.append(memory)
        return spoken, stacked(memories), self._exposed(states)

    def forward(self, images: Sequence[Tensor], spoken: Tensor, memories: Tensor) -> Features:
        """`spoken` and `memories` are from `read`, with a row for each sample."""
        text, vocabulary = self.language_model, self.vocabulary
        image_tokens, deepstack = self.visual(images)
        table = text.embed_tokens.weight
        markers = torch.stack([table[vocabulary.vision_start], table[vocabulary.vision_end]]).float()
        visible = functional.pad(spoken, (0, self.scene_length), value=True)[:, None]
        bias = attention_bias(_causal(visible, self.scene_length), self.heads_per_key)

        states = [self._scene(image_tokens, markers)]
        for depth, earlier in enumerate(memories.unbind(1)):
            scene = text.layers[depth](states[-1], self.scene_rotary, bias, earlier)
            if depth < len(deepstack):
                scene = scene + self._scene(deepstack[depth], torch.zeros_like(markers))
            states.append(scene)
        return Features(self._exposed(states), visible, image_tokens)

    def _exposed(self, states: list[Tensor]) -> list[Tensor]:
        text = self.language_model
        return [text.norm(states[at]) if at == len(text.layers) else states[at] for at in self.exposed_layers]

    def _scene(self, image_tokens: Tensor, markers: Tensor) -> Tensor:
        opening, closing = markers.expand(image_tokens.shape[0], -1, -1).chunk(2, dim=1)
        images = image_tokens.to(markers.dtype).split(self.image_token_counts, dim=1)
        return torch.cat([part for image in images for part in (opening, image, closing)], dim=1)

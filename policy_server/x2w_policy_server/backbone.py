"""Qwen3-VL over one sequence: the instruction, then the scene, which is each camera's tokens between two markers.

Attention is causal, so an instruction doesn't depend on the scene and runs once however many samples share it.
Rotary attention sees only differences of position, so the instruction counts up to −1 and the scene starts at 0.
The scene's positions are then the same for every prompt.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from x2w_policy_server.config import ModelConfig
from x2w_policy_server.observation import Observation
from x2w_policy_server.text import TextModel, mrope_table
from x2w_policy_server.tokenizer import MAX_INSTRUCTION_TOKENS, PADDING, VISION_END, VISION_START
from x2w_policy_server.vision import VisionTower
from x2w_proto.contract import CameraSpec


class LayerStates(NamedTuple):
    instructions: Tensor
    """Distinct instructions × tokens × width."""
    scene: Tensor
    """Batch × tokens × width."""


class Features(NamedTuple):
    """What the backbone makes of an observation."""

    layers: list[LayerStates]
    """The exposed layers, one for each block of the expert."""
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
        side = config.vision.token_side
        grids = [(camera.height // side, camera.width // side) for camera in cameras]
        scene_positions = _scene_positions(grids)
        instruction_positions = torch.arange(-MAX_INSTRUCTION_TOKENS, 0)[:, None].expand(-1, 3)
        self.exposed_layers = config.exposed_layers
        self.image_token_counts = [rows * columns for rows, columns in grids]
        self.scene_length = len(scene_positions)
        self.visual = VisionTower(config.vision, config.text.width, cameras)
        self.language_model = TextModel(config.text)
        self.register_buffer("instruction_rotary", mrope_table(instruction_positions, config.text), persistent=False)
        self.register_buffer("scene_rotary", mrope_table(scene_positions, config.text), persistent=False)

    def forward(self, observation: Observation) -> Features:
        text, index = self.language_model, observation.instruction_index
        image_tokens, deepstack = self.visual(observation.images)
        markers = text.embed_tokens.weight[VISION_START : VISION_END + 1]
        instructions, scene = text.embed_tokens(observation.instructions), self._scene(image_tokens, markers)

        length = instructions.shape[1]
        spoken = (observation.instructions != PADDING)[:, None]
        visible = torch.cat([spoken[index], spoken.new_ones(len(index), 1, self.scene_length)], dim=-1)
        instruction_mask, scene_mask = _causal(spoken, length), _causal(visible, self.scene_length)

        states = [LayerStates(instructions, scene)]
        for depth in range(max(self.exposed_layers)):
            layer = text.layers[depth]
            instructions, memory = layer(instructions, self.instruction_rotary[-length:], instruction_mask)
            scene, _ = layer(scene, self.scene_rotary, scene_mask, (memory, index))
            if depth < len(deepstack):
                scene = scene + self._scene(deepstack[depth], torch.zeros_like(markers))
            if depth == len(text.layers) - 1:
                instructions, scene = text.norm(instructions), text.norm(scene)
            states.append(LayerStates(instructions, scene))
        return Features([states[depth] for depth in self.exposed_layers], visible, image_tokens)

    def _scene(self, image_tokens: Tensor, markers: Tensor) -> Tensor:
        opening, closing = markers.expand(len(image_tokens), -1, -1).chunk(2, dim=1)
        images = image_tokens.to(markers.dtype).split(self.image_token_counts, dim=1)
        return torch.cat([part for image in images for part in (opening, image, closing)], dim=1)

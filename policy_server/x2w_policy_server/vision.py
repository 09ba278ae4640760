"""Qwen3-VL's vision tower for a fixed set of cameras. Weights have transformers' names and shapes."""

import math
from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor, nn
from torch.nn import functional

from x2w_policy_server.config import MERGE, VisionConfig
from x2w_policy_server.layers import NORM_EPSILON, KeyValues, Settles, attend, rotary_frequencies, rotary_table, rotate
from x2w_proto.contract import CameraSpec

ROPE_THETA = 10_000.0
FRAMES_PER_PATCH = 2
GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715 * GELU_LINEAR
POSITION_STD = 0.5
"""About the size of a patch's embedding. At the usual 0.02, a tower trained from scratch is slow to localise."""


def _in_token_order(grid: Tensor) -> Tensor:
    """Rows × columns × features, flattened so that the patches of each merged token are neighbours."""
    rows, columns, features = grid.shape
    squares = grid.reshape(rows // MERGE, MERGE, columns // MERGE, MERGE, features)
    return squares.transpose(1, 2).reshape(rows * columns, features)


def _position_mix(rows: int, columns: int, side: int) -> Tensor:
    """Patches × learned positions: the bilinear weights that stretch the square table over one image."""

    def along(count: int) -> Tensor:
        distance = torch.linspace(0, side - 1, count)[:, None] - torch.arange(side)
        return (1 - distance.abs()).clamp(min=0)

    return _in_token_order(torch.einsum("ry,cx->rcyx", along(rows), along(columns)).flatten(2))


def _patch_angles(rows: int, columns: int, head_width: int) -> Tensor:
    """Half of the frequencies turn with the patch's row, and half with its column."""
    places = torch.stack(torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij"), dim=-1)
    return (_in_token_order(places)[..., None] * rotary_frequencies(head_width // 4, ROPE_THETA)).flatten(1)


class PatchEmbedding(Settles):
    """Qwen3-VL convolves a still image repeated over two frames. That is a linear layer with the frames summed."""

    def __init__(self, config: VisionConfig) -> None:
        super().__init__()
        self.patch = config.patch
        self.proj = nn.Conv3d(3, config.width, (FRAMES_PER_PATCH, config.patch, config.patch))

    def derive(self) -> Tensor:
        return self.proj.weight.sum(dim=2).permute(0, 2, 3, 1).flatten(1)

    def forward(self, images: Sequence[Tensor]) -> Tensor:
        patches = torch.cat([self._cut(image) for image in images], dim=1)
        return functional.linear(patches / 127.5 - 1, self.derived(), self.proj.bias)

    def _cut(self, image: Tensor) -> Tensor:
        batch, height, width, _ = image.shape
        side, line = MERGE * self.patch, 3 * self.patch
        split = image.reshape(batch, height // side, MERGE, self.patch, width // side, MERGE, line)
        return split.permute(0, 1, 4, 2, 5, 3, 6).reshape(batch, -1, self.patch * line)


class VisionAttention(nn.Module):
    """Each patch attends to its own image."""

    def __init__(self, config: VisionConfig, patch_counts: list[int]) -> None:
        super().__init__()
        self.heads = config.heads
        # Neighbouring cameras of one size go through attention as one batch.
        self.runs = [(len(list(run)), count) for count, run in groupby(patch_counts)]
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.proj = nn.Linear(config.width, config.width)

    def forward(self, hidden: Tensor, rotary: Tensor) -> Tensor:
        queries, keys, values = self.qkv(hidden).unflatten(-1, (3, self.heads, -1)).unbind(2)
        parts, lengths = (rotate(queries, rotary), rotate(keys, rotary), values), [n * each for n, each in self.runs]
        mixed = []
        for (images, patches), *run in zip(self.runs, *(part.split(lengths, dim=1) for part in parts), strict=True):
            asking, *memory = (part.unflatten(1, (images, patches)).flatten(0, 1) for part in run)
            mixed.append(attend(asking, KeyValues(*memory)).reshape(hidden.shape[0], images * patches, -1))
        return self.proj(torch.cat(mixed, dim=1))


class VisionMLP(nn.Module):
    def __init__(self, config: VisionConfig) -> None:
        super().__init__()
        self.linear_fc1 = nn.Linear(config.width, config.mlp_width)
        self.linear_fc2 = nn.Linear(config.mlp_width, config.width)

    def forward(self, hidden: Tensor) -> Tensor:
        inner = self.linear_fc1(hidden)
        # GELU's tanh form, through a sigmoid, which a CPU computes in a quarter of the time.
        return self.linear_fc2(inner * torch.sigmoid(inner * (GELU_LINEAR + GELU_CUBIC * inner * inner)))


class VisionBlock(nn.Module):
    def __init__(self, config: VisionConfig, patch_counts: list[int]) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(config.width, NORM_EPSILON)
        self.attn = VisionAttention(config, patch_counts)
        self.norm2 = nn.LayerNorm(config.width, NORM_EPSILON)
        self.mlp = VisionMLP(config)

    def forward(self, hidden: Tensor, rotary: Tensor) -> Tensor:
        hidden = hidden + self.attn(self.norm1(hidden), rotary)
        return hidden + self.mlp(self.norm2(hidden))


class Merger(nn.Module):
    """Turns each square of patches into one token of the text model. `norm_patches` of them are normalised as one."""

    def __init__(self, width: int, token_width: int, norm_patches: int) -> None:
        super().__init__()
        self.square_width = MERGE**2 * width
        self.norm = nn.LayerNorm(norm_patches * width, NORM_EPSILON)
        self.linear_fc1 = nn.Linear(self.square_width, self.square_width)
        self.linear_fc2 = nn.Linear(self.square_width, token_width)

    def forward(self, patches: Tensor) -> Tensor:
        batch = patches.shape[0]
        normalised = self.norm(patches.reshape(batch, -1, *self.norm.normalized_shape))
        return self.linear_fc2(functional.gelu(self.linear_fc1(normalised.reshape(batch, -1, self.square_width))))


class VisionTower(Settles):
    position_mix: Tensor
    rotary: Tensor

    def __init__(self, config: VisionConfig, token_width: int, cameras: Sequence[CameraSpec]) -> None:
        super().__init__()
        grids = [(camera.height // config.patch, camera.width // config.patch) for camera in cameras]
        patch_counts = [rows * columns for rows, columns in grids]
        self.deepstack_blocks = config.deepstack_blocks
        self.patch_embed = PatchEmbedding(config)
        self.pos_embed = nn.Embedding(config.position_grid**2, config.width)
        nn.init.normal_(self.pos_embed.weight, std=POSITION_STD)
        self.blocks = nn.ModuleList(VisionBlock(config, patch_counts) for _ in range(config.depth))
        self.merger = Merger(config.width, token_width, norm_patches=1)
        self.deepstack_merger_list = nn.ModuleList(
            Merger(config.width, token_width, norm_patches=MERGE**2) for _ in config.deepstack_blocks
        )
        mix = torch.cat([_position_mix(*grid, config.position_grid) for grid in grids])
        angles = torch.cat([_patch_angles(*grid, config.width // config.heads) for grid in grids])
        self.register_buffer("position_mix", mix, persistent=False)
        self.register_buffer("rotary", rotary_table(angles), persistent=False)

    def derive(self) -> Tensor:
        """Each patch's learned position. Under autocast it keeps the residual stream in float32."""
        return (self.position_mix @ self.pos_embed.weight).float()

    def forward(self, images: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """All cameras' tokens in a row, and the DeepStack features of the same tokens."""
        hidden = self.patch_embed(images) + self.derived()
        outputs = []
        for block in self.blocks:
            hidden = block(hidden, self.rotary)
            outputs.append(hidden)
        tapped = zip(self.deepstack_merger_list, self.deepstack_blocks, strict=True)
        return self.merger(hidden), [merger(outputs[block]) for merger, block in tapped]

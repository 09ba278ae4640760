"""The memory that a run will take, worked out before it takes any, and what to change if that is too much."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import nn

from x2w_learning.training.learner import inner_matrices
from x2w_learning.training.lora import adapt
from x2w_learning.training.muon import STACK_VALUES
from x2w_learning.training.objective import AuxiliaryHead
from x2w_learning.training.placement import blocks, stored_type
from x2w_learning.training.processes import Processes
from x2w_learning.training.recipe import Recipe
from x2w_policy_server import memory
from x2w_policy_server.action_expert import ActionExpert
from x2w_policy_server.backbone import Backbone
from x2w_policy_server.config import ExpertConfig, ModelConfig, TextConfig, VisionConfig
from x2w_policy_server.keypoints import PATCH, PATCH_FEATURES
from x2w_policy_server.memory import GB, HEADROOM
from x2w_policy_server.weights import without_weights
from x2w_proto.contract import Contract
from x2w_proto.errors import NoRoomError

FLOAT_BYTES, HALF_BYTES = 4, 2
PROMPT_TOKENS = 32
"""Assumed, since the data is read later."""
VISION_TENSORS, TEXT_TENSORS, EXPERT_TENSORS = (2, 6, 6), (6, 6, 4), (12, 12, 4)
"""How many a block saves: of its width in float32, of its width from products, and of its MLP's width."""
MUON_COPIES = 4
ADVISED_RANK, MOST_PROCESSES = 16, 1024


class Footprint(NamedTuple):
    """Bytes, for one process."""

    weights: float
    gradients: float
    optimiser: float
    working: float
    """Activations, and the weights that are gathered or converted while they are in use."""
    saving: float
    """Of the main process's RAM, which holds a whole copy of what it saves."""

    @property
    def on_device(self) -> float:
        return self.weights + self.gradients + self.optimiser + self.working

    def __str__(self) -> str:
        parts = ", ".join(f"{name} {size / GB:.2f}" for name, size in zip(self._fields[:4], self[:4], strict=True))
        return f"{self.on_device / GB:.2f} GB a process ({parts})"


def estimate(
    config: ModelConfig, contract: Contract, recipe: Recipe, processes: Processes, bfloat16: bool
) -> Footprint:
    with without_weights():
        backbone = Backbone(config, contract.cameras)
        expert = ActionExpert(config, contract, backbone.scene_length)
        head = AuxiliaryHead(backbone, torch.zeros(2, contract.horizon, len(contract.action_names)))
        exported = _count(backbone) + _count(expert)
        if recipe.lora_rank:
            adapt(backbone, recipe.lora_rank)
    model, count = nn.ModuleList([backbone, expert, head]), processes.count
    weights = sum(each.numel() * stored_type(each, bfloat16, count).itemsize for each in model.parameters())
    trained = sum(each.numel() for each in model.parameters() if each.requires_grad)
    matrices = sum(each.numel() for each in inner_matrices(model, expert, head))
    moments = 2 * trained - matrices  # Adam keeps two, and Muon one

    in_blocks = [_count(block) for block in blocks(model)]
    working = recipe.samples_at_once(count) * activation_bytes(config, contract, recipe, bfloat16)
    if count > 1:  # the weights and gradients outside the blocks, and of two blocks
        working += 2 * FLOAT_BYTES * (_count(model) - sum(in_blocks) + 2 * max(in_blocks))
    elif bfloat16 and not recipe.activation_checkpointing:
        working += HALF_BYTES * trained
    working = max(working, MUON_COPIES * FLOAT_BYTES * min(matrices, STACK_VALUES))
    is_in_place = count == 1 and processes.device.type == "cpu" and not recipe.lora_rank
    saving = 0 if is_in_place else FLOAT_BYTES * max(exported, trained + moments)
    return Footprint(weights / count, FLOAT_BYTES * trained / count, FLOAT_BYTES * moments / count, working, saving)


def activation_bytes(config: ModelConfig, contract: Contract, recipe: Recipe, bfloat16: bool) -> float:
    """What one sample keeps for the backward pass."""
    vision, text, expert = config.vision, config.text, config.expert
    pixels = [camera.width * camera.height for camera in contract.cameras]
    tokens = sum(math.prod(vision.token_grid(camera)) + 2 for camera in contract.cameras) + PROMPT_TOKENS
    rows = recipe.noise_draws * (1 + contract.horizon // config.rows_per_token)
    product_bytes = HALF_BYTES if bfloat16 else FLOAT_BYTES
    kept, recomputed = 0, 0
    stacks: list[tuple[VisionConfig | TextConfig | ExpertConfig, int, int, tuple[int, int, int]]] = [
        (text, tokens, tokens, TEXT_TENSORS),
        (expert, rows, tokens, EXPERT_TENSORS),
    ]
    if isinstance(vision, VisionConfig):
        stacks.append((vision, sum(pixels) // vision.patch**2, max(pixels) // vision.patch**2, VISION_TENSORS))
    else:
        each_patch = 2 * (PATCH**2 + PATCH_FEATURES + vision.width + vision.keypoints)
        kept += sum(pixels) // PATCH**2 * each_patch * FLOAT_BYTES
    for sizes, count, keys, (residuals, projections, inner) in stacks:
        products = projections * sizes.width + inner * sizes.mlp_width + sizes.heads * keys
        block = count * (FLOAT_BYTES * residuals * sizes.width + product_bytes * products)
        kept += sizes.depth * (FLOAT_BYTES * count * sizes.width if recipe.activation_checkpointing else block)
        recomputed = max(recomputed, block * recipe.activation_checkpointing)
    memories = expert.depth * tokens * text.width * 2 * FLOAT_BYTES
    return kept + recomputed + memories + 3 * sum(pixels) * FLOAT_BYTES


def require_fit(config: ModelConfig, contract: Contract, recipe: Recipe, processes: Processes) -> Footprint:
    device, bfloat16 = processes.device, recipe.bfloat16 and processes.has_bfloat16

    def needed(found: Footprint) -> float:
        return found.on_device * processes.on_this_machine + found.saving if device.type == "cpu" else found.on_device

    footprint = estimate(config, contract, recipe, processes, bfloat16)
    try:
        memory.require_room(round(needed(footprint)), device, "training this model")
    except NoRoomError as error:
        room = memory.free_bytes(device) / HEADROOM
        advice = []
        for remedies in (_leaner(recipe, processes), _wider(recipe, processes)):
            for text, changed, among in remedies:
                if needed(estimate(config, contract, changed, among, bfloat16)) <= room:
                    advice.append(text)
                    break
        remedy = f"It would fit with {', or with '.join(advice)}." if advice else "Use a smaller model, or more memory."
        raise NoRoomError(f"{error}\nThe estimate is {footprint}. {remedy}") from error
    if processes.is_main:
        memory.require_room(round(footprint.saving), torch.device("cpu"), "saving this model")
    return footprint


def _leaner(recipe: Recipe, processes: Processes) -> Iterator[tuple[str, Recipe, Processes]]:
    """Those that change only the speed come first."""
    at_once = recipe.samples_at_once(processes.count)
    for rank in dict.fromkeys((recipe.lora_rank, ADVISED_RANK)) if recipe.is_pretrained else (0,):
        for size in (at_once >> halvings for halvings in range(at_once.bit_length())):
            changes = {"activation_checkpointing": True, "micro_batch_size": size, "lora_rank": rank}
            flags = ["--activation-checkpointing"] * (not recipe.activation_checkpointing)
            flags += [f"--micro-batch-size {size}"] * (size != at_once)
            flags += [f"--lora-rank {rank}"] * (rank != recipe.lora_rank)
            yield " ".join(flags), recipe.model_copy(update=changes), processes


def _wider(recipe: Recipe, processes: Processes) -> Iterator[tuple[str, Recipe, Processes]]:
    if processes.device.type == "cuda":
        for count in range(processes.count + 1, min(recipe.batch_size, MOST_PROCESSES) + 1):
            if recipe.batch_size % count == 0:
                yield f"{count} such GPUs under `accelerate launch`", recipe, replace(processes, count=count)


def _count(module: nn.Module) -> int:
    return sum(weight.numel() for weight in module.parameters())

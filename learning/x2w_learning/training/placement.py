"""Puts a model on its device: whole, or sharded over the processes by FSDP, a transformer block at a time."""

import warnings
from functools import partial

import torch
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard, register_fsdp_forward_method
from torch.distributed.tensor import DTensor, distribute_tensor
from torch.utils.checkpoint import checkpoint

from x2w_learning.training.processes import Processes
from x2w_policy_server.action_expert import ExpertBlock
from x2w_policy_server.text import TextLayer
from x2w_policy_server.vision import VisionBlock

OTHER_METHODS: dict[type[nn.Module], tuple[str, ...]] = {
    VisionBlock: (),
    TextLayer: ("read",),
    ExpertBlock: ("read", "remember"),
}
"""Each kind of block, and what besides `forward` uses its weights."""


def blocks(model: nn.Module) -> list[nn.Module]:
    return [module for module in model.modules() if type(module) in OTHER_METHODS]


def checkpoint_activations(model: nn.Module) -> None:
    """Each block then keeps only its inputs, and runs again in the backward pass."""
    for block in blocks(model):
        for name in ("forward", *OTHER_METHODS[type(block)]):
            setattr(block, name, partial(checkpoint, getattr(block, name), use_reentrant=False))


def stored_type(weight: Tensor, bfloat16: bool, processes: int) -> torch.dtype:
    """A frozen matrix is only ever multiplied in bfloat16. FSDP needs one type for all of a block."""
    is_halved = bfloat16 and processes == 1 and not weight.requires_grad and weight.ndim > 1
    return torch.bfloat16 if is_halved else torch.float32


def place(model: nn.Module, processes: Processes, bfloat16: bool) -> None:
    """The weights may be views of a file. Of many processes, none holds a copy of more than a block and its shards."""

    def move(module: nn.Module) -> None:
        for weight in module.parameters():
            if not isinstance(weight, DTensor):
                weight.data = weight.to(processes.device, stored_type(weight, bfloat16, processes.count), copy=True)

    if processes.count == 1:
        move(model)
        model.to(processes.device)
        return
    # Keys and values are views, and nothing changes them in place.
    warnings.filterwarnings("ignore", "FSDP2-wrapped module .* returned a view tensor")
    mesh = init_device_mesh(processes.device.type, (processes.count,))
    halved = MixedPrecisionPolicy(torch.bfloat16 if bfloat16 else None, torch.float32, cast_forward_inputs=False)
    for block in blocks(model):
        methods = OTHER_METHODS[type(block)]  # FSDP changes the type
        move(block)
        for norm in block.children():
            if isinstance(norm, nn.LayerNorm):  # its input stays float32, and so must its weights
                fully_shard(norm, mesh=mesh)
        fully_shard(block, mesh=mesh, mp_policy=halved)
        for name in methods:
            register_fsdp_forward_method(block, name)
    move(model)
    fully_shard(model, mesh=mesh, reshard_after_forward=True)


def whole(tensor: Tensor) -> Tensor:
    """Every process must ask for the same tensors, in the same order."""
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def placed_like(tensor: Tensor, weight: Tensor) -> Tensor:
    """This process's shard of a whole tensor, on the weight's device."""
    if isinstance(weight, DTensor):
        return distribute_tensor(tensor, weight.device_mesh, weight.placements, src_data_rank=None)
    return tensor.to(weight.device)

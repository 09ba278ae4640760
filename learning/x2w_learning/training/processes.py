"""The processes that train together, as `accelerate launch` started them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

from x2w_learning.training.recipe import Recipe
from x2w_proto.errors import InputError

PATIENCE = timedelta(hours=12)
"""One process may fill its part of the cache long before another."""


@dataclass(frozen=True)
class Processes:
    device: torch.device
    rank: int = 0
    count: int = 1
    on_this_machine: int = 1

    @property
    def is_main(self) -> bool:
        """The one that writes the run's folder and reports progress."""
        return self.rank == 0

    @property
    def has_bfloat16(self) -> bool:
        """Emulated bfloat16 is slower than float32."""
        if self.device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def wait(self) -> None:
        if self.count > 1:
            distributed.barrier()

    def sum(self, values: Tensor) -> Tensor:
        values = values.to(self.device, copy=True)
        if self.count > 1:
            distributed.all_reduce(values)
        return values


@contextmanager
def joined(recipe: Recipe) -> Iterator[Processes]:
    if recipe.device == "cuda" and not torch.cuda.is_available():
        raise InputError("the device is cuda, but torch sees no CUDA device. Leave out --device.")
    on_cpu = recipe.device == "cpu" or not torch.cuda.is_available()
    count = int(os.environ.get("WORLD_SIZE", 1))
    if recipe.batch_size % count:
        raise InputError(f"{count} processes can't share a batch of {recipe.batch_size}. Give a --batch-size they can.")
    with ExitStack() as stack:
        processes = Processes(torch.device("cpu" if on_cpu else "cuda"))
        if count > 1:
            from accelerate import PartialState  # slow to load, and one process doesn't need it

            state = PartialState(cpu=on_cpu, timeout=PATIENCE)
            processes = Processes(state.device, state.process_index, count, int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
            stack.callback(state.destroy_process_group)
        if not on_cpu:  # some of CUDA's backward passes add in any order, so a resumed run would part from the first
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            stack.callback(torch.use_deterministic_algorithms, torch.are_deterministic_algorithms_enabled())
            torch.use_deterministic_algorithms(True)
            torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        torch.set_num_threads(recipe.threads)
        yield processes

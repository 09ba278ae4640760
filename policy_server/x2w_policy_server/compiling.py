"""Compiles the model for every batch size and prompt length before it serves."""

import os
import shutil
from collections.abc import Callable
from functools import cache
from itertools import product

import torch
from torch import Tensor

from x2w_policy_server.model import XR2, Inputs
from x2w_policy_server.staging import PROMPT_LENGTHS, Staging
from x2w_proto.errors import InputError

Forward = Callable[[Inputs], Tensor]
_side_stream = cache(lambda: torch.cuda.Stream())
"""One for all captures, since cuBLAS keeps a workspace for each stream."""


def require_compiler() -> None:
    compiler = os.environ.get("CXX", "g++")
    if shutil.which(compiler) is None:
        raise InputError(f"compiling needs {compiler}, which was not found. Install it, or add --no-compile.")


def compile_stages(model: XR2) -> Forward:
    """For a CPU, where Python's share is large: all before the Euler steps, and one step, each as a C++ function.

    The Euler steps in one graph would take three times as long to compile, and to load from the cache.
    """
    for stage in ("pose_problem", "euler_step"):
        setattr(model, stage, torch.compile(getattr(model, stage), fullgraph=True, options={"cpp_wrapper": True}))
    return model


def compile_blocks(model: XR2) -> Forward:
    """For a GPU, where a CUDA graph removes Python. Each kind of block compiles once, for all 150 calls."""
    backbone = model.backbone
    for block in (*backbone.visual.blocks, *backbone.language_model.layers, *model.expert.blocks):
        block.compile(fullgraph=True)
    for block in model.expert.blocks:
        block.remember = torch.compile(block.remember, fullgraph=True)  # type: ignore[arg-type, assignment]
    return model


def warm(forward: Forward, staging: Staging, max_batch: int) -> Forward:
    """On a GPU, each shape becomes one CUDA graph from pixels to chunks."""
    graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
    # Shapes that torch remembered from the last start would give other graphs, which are not in the cache.
    with torch._dynamo.config.patch(automatic_dynamic_local_pgo=False):
        for batch, length in product(range(1, max_batch + 1), PROMPT_LENGTHS):
            inputs = staging.inputs(batch, length)
            _share_graphs(inputs)
            forward(inputs)
            if inputs.state.is_cuda:
                graphs[inputs.reading.spoken.shape] = _capture(forward, inputs, [each for each, _ in graphs.values()])

    def replay(inputs: Inputs) -> Tensor:
        graph, chunks = graphs[inputs.reading.spoken.shape]
        graph.replay()
        return chunks

    return replay if graphs else forward


def _share_graphs(inputs: Inputs) -> None:
    """One compilation then serves a lone request, and one all batches."""
    for values in (*inputs.images, *inputs.reading, *inputs[2:]):
        torch._dynamo.maybe_mark_dynamic(values, 0)
    for values, axis in zip(inputs.reading, (1, 3, 3), strict=True):
        torch._dynamo.maybe_mark_dynamic(values, axis)


def _capture(
    forward: Forward, inputs: Inputs, others: list[torch.cuda.CUDAGraph]
) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    """The graphs share their working memory, because one runs at a time and its result is copied at once."""
    stream, graph = _side_stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        forward(inputs)
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, pool=others[0].pool() if others else None, stream=stream):
        return graph, forward(inputs)

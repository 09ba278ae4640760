"""The serving form, batches and compiled graphs. Inductor itself takes minutes, so `benchmarks/inference.py` has it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from benchmarks.support.stock_model import StockPolicy
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from policy_server.tiny_model import CONTRACT, random_model, random_request
from x2w_policy_server import compiling, memory, staging
from x2w_policy_server.serving.settings import Execution
from x2w_policy_server.serving_form import settle
from x2w_policy_server.staging import Staging
from x2w_policy_server.xr2_policy import CPU, XR2Policy
from x2w_proto.errors import InputError, X2WError

PROMPTS = ["", "fold", "x" * 31, "x" * 32, "é" * 100, "x" * 512]
REQUESTS = [random_request(seed, 3 * seed, prompt) for seed, prompt in enumerate(PROMPTS)]
BATCHED = Execution(compile=False)


@pytest.mark.parametrize("changes", [{}, {"rows_per_token": 5, "head": "clean", "noise_scale": 10.0}])
def test_chunks_agree_with_stock_transformers_and_a_plain_expert(changes):
    ours, stock = XR2Policy(random_model(**changes), BATCHED), StockPolicy(random_model(**changes))
    np.testing.assert_allclose(ours.infer_batch(REQUESTS), stock.infer_batch(REQUESTS), atol=1e-4)


def test_chunk_does_not_depend_on_who_shares_its_batch(monkeypatch):
    monkeypatch.setattr(staging, "CACHED_TOKENS", 520)  # so that prompts are forgotten and read again
    policy = XR2Policy(random_model(), BATCHED)
    alone = [policy.infer(request) for request in REQUESTS]
    wild = replace(REQUESTS[0], state=np.full(9, 3e38, np.float32), prefix=np.full((4, 3), -3e38, np.float32))
    for order in ([0, 1], [5, 0, 3], [2, 2, 4, 1, 0, 3, 5]):
        *chunks, _ = policy.infer_batch([*(REQUESTS[at] for at in order), wild])
        np.testing.assert_allclose(chunks, [alone[at] for at in order], atol=1e-5)


@torch.inference_mode()
def test_bfloat16_form_is_close_and_gives_float32_actions():
    chunks = []
    for dtype in (torch.float32, torch.bfloat16):
        settle(model := random_model(), CPU, dtype)
        chunks.append(model(Staging(model, 2).fill(REQUESTS[:2])))
    assert 0 < (chunks[0] - chunks[1]).abs().max() < 0.02
    assert chunks[1].dtype == torch.float32


@pytest.mark.parametrize(
    ("compile_model", "most_graphs"), [(compiling.compile_stages, 5), (compiling.compile_blocks, 12)]
)
def test_after_warming_no_prompt_delay_or_batch_compiles(compile_model, most_graphs, monkeypatch):
    graphs, real = [], torch.compile
    backend = {"backend": lambda graph, _: graphs.append(graph) or graph}
    monkeypatch.setattr(
        torch, "compile", lambda function, fullgraph, **_: real(function, fullgraph=fullgraph, **backend)
    )
    torch.compiler.reset()
    settle(model := random_model(euler_steps=2), CPU, torch.float32)
    expected = XR2Policy(random_model(euler_steps=2), BATCHED).infer_batch(REQUESTS)
    with torch.inference_mode():
        forward = compiling.warm(compile_model(model), staged := Staging(model, 4), 4)
        assert 2 <= len(graphs) <= most_graphs
        with torch.compiler.set_stance("fail_on_recompile"):
            for rows in ([0], [3], [5], [1, 2], [0, 4, 2], [5, 1, 3, 0]):
                chunks = forward(staged.fill([REQUESTS[row] for row in rows]))
                np.testing.assert_allclose(chunks[:, 18:], [expected[row][18:] for row in rows], atol=1e-4)


@torch.inference_mode()
def test_path_from_pixels_to_chunk_is_one_graph():
    graphs = []
    settle(model := random_model(), CPU, torch.float32)
    inputs = Staging(model, 2).fill(REQUESTS[:2])
    compiled = torch.compile(model, fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph)
    torch.testing.assert_close(compiled(inputs), model(inputs))
    assert len(graphs) == 1


class DeviceLog(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.devices = set()

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **(keywords or {}))
        self.devices |= {each.device.type for each in tree_leaves((arguments, result)) if torch.is_tensor(each)}
        return result


@torch.no_grad()
def test_nothing_passes_between_host_and_device_as_a_cuda_graph_requires():
    # Meta tensors have no values, so reading one back raises.
    settle(model := random_model(), torch.device("meta"), torch.bfloat16)
    inputs = Staging(model, 2).inputs(2, 32)
    with DeviceLog() as log:
        assert model(inputs).shape == (2, CONTRACT.horizon, 3)
    assert log.devices == {"meta"}


def test_model_that_does_not_fit_or_cannot_be_compiled_is_refused(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(InputError, match="--no-compile"):
        XR2Policy(random_model(), Execution())
    monkeypatch.setattr(memory, "free_bytes", lambda _: 100_000)
    with pytest.raises(X2WError, match="GB of cpu memory"):
        XR2Policy(random_model())

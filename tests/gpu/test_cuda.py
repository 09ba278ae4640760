"""`make gpu-check` runs these. They fail without a CUDA device."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from benchmarks.support.model_sizes import random_model, random_request

from x2w_policy_server.serving.settings import Execution
from x2w_policy_server.xr2_policy import XR2Policy

PROMPTS = ["", "fold", "x" * 100, "x" * 512]
BFLOAT16_SCALES = 0.05


@pytest.fixture(scope="module")
def policy():
    return XR2Policy(random_model("medium"), Execution(max_batch=4), torch.device("cuda"))


@pytest.fixture(scope="module")
def requests(policy):
    return [random_request(policy.contract, 5 * seed, prompt) for seed, prompt in enumerate(PROMPTS)]


def test_graphs_agree_with_float32_on_the_cpu_in_any_batch(policy, requests):
    model = random_model("medium")
    scale, reference = model.normaliser.action_scale.numpy(), XR2Policy(model)
    for rows in ([0], [3], [2], [1, 0], [0, 2, 1], [3, 2, 1, 0], [0]):
        with torch.compiler.set_stance("fail_on_recompile"):
            chunks = policy.infer_batch([requests[row] for row in rows])
        errors = (np.array(chunks) - [reference.infer(requests[row]) for row in rows]) / scale
        assert np.sqrt(np.mean(errors**2)) < BFLOAT16_SCALES


def test_graph_reads_each_requests_own_pixels(policy, requests):
    first = policy.infer(requests[0])
    assert not np.array_equal(policy.infer(replace(requests[0], images=requests[1].images)), first)
    assert np.array_equal(policy.infer(requests[0]), first)


def test_request_is_one_graph_launch_and_no_kernel_launch_of_the_model(policy, requests):
    policy.infer(requests[1])
    with torch.profiler.profile() as profile:
        policy.infer(requests[1])
    names = [event.name for event in profile.events()]
    assert names.count("cudaGraphLaunch") == 1
    assert not {"aten::linear", "aten::mm"} & set(names)

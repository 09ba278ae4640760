"""`make gpu-check` runs these. They fail without a CUDA device."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from benchmarks.support.model_sizes import distance, least_effect, random_model, random_request

from x2w_policy_server.serving.settings import Execution
from x2w_policy_server.xr2_policy import XR2Policy

PROMPTS = ["", "fold", "x" * 100, "x" * 512]
ROUNDING = 0.2
"""Of what other images or another prompt would change."""


@pytest.fixture(scope="module")
def policy():
    return XR2Policy(random_model("medium"), Execution(max_batch=4), torch.device("cuda"))


@pytest.fixture(scope="module")
def requests(policy):
    return [random_request(policy.contract, 5 * seed, prompt) for seed, prompt in enumerate(PROMPTS)]


def test_graphs_agree_with_float32_on_the_cpu_in_any_batch(policy, requests):
    reference = XR2Policy(random_model("medium"))
    allowed = ROUNDING * least_effect(reference, requests[1])
    for rows in ([0], [3], [2], [1, 0], [0, 2, 1], [3, 2, 1, 0], [0]):
        for row, chunk in zip(rows, policy.infer_batch([requests[row] for row in rows]), strict=True):
            assert distance(chunk, reference.infer(requests[row])) < allowed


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

from dataclasses import replace

import numpy as np
import pytest
import torch

from policy_server.tiny_model import CONTRACT, STATISTICS, random_model, random_request
from x2w_policy_server.normalisation import Normaliser
from x2w_policy_server.xr2_policy import XR2Policy
from x2w_proto.errors import ContractError


@pytest.fixture(scope="module")
def policy():
    return XR2Policy(random_model(rows_per_token=5, head="clean"))


@pytest.mark.parametrize("delay", range(19))
def test_chunk_begins_with_exactly_the_prefix(policy, delay):
    request = random_request(delay=delay)
    chunk = policy.infer(request)
    assert chunk.shape == (50, 3)
    assert np.isfinite(chunk).all()
    assert np.array_equal(chunk[:delay], request.prefix)


def test_same_request_gives_the_same_chunk_whatever_came_between(policy):
    first = policy.infer(random_request(seed=1))
    policy.infer(random_request(seed=2, delay=9, prompt="something else"))
    assert np.array_equal(policy.infer(random_request(seed=1)), first)


@pytest.mark.parametrize("field", ["images", "state", "prompt", "prefix", "noise_seed"])
def test_every_part_of_a_request_moves_the_open_rows(policy, field):
    request, other = random_request(seed=1, delay=3), random_request(seed=2**64 - 1, delay=3, prompt="wave")
    changed = replace(request, **{field: getattr(other, field)})
    wheel_change = (policy.infer(request) - policy.infer(changed))[3:, 2]
    assert np.abs(wheel_change).max() > 1e-4


def test_wild_but_finite_input_gives_a_finite_chunk(policy):
    request = replace(random_request(), state=np.full(9, 1e38, np.float32), prefix=np.full((4, 3), -1e38, np.float32))
    assert np.isfinite(policy.infer(request)).all()


def test_overlong_prompt_is_refused(policy):
    assert policy.infer(random_request(prompt="x" * 512)).shape == (50, 3)
    with pytest.raises(ContractError, match="513 bytes"):
        policy.infer(random_request(prompt="x" * 513))


def test_joint_targets_are_relative_to_the_state_and_wheel_velocities_are_not():
    # The wheel's velocity is in a robot's state too, under its action's name.
    normaliser = Normaliser(STATISTICS, CONTRACT)
    state = torch.arange(1.0, 10.0)[None]
    actions = normaliser.absolute_actions(torch.zeros(1, 50, 3), state)
    torch.testing.assert_close(actions, torch.tensor([1.02, 2.02, 0.02]).expand(1, 50, 3))

    normalised = normaliser.normalise_actions(actions + 0.1, state)
    torch.testing.assert_close(normalised[0, [0, 49], 0], torch.tensor([10.0, 0.2]))

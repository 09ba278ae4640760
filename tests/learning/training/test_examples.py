"""The example recipes, with the keypoint model that they are for."""

from pathlib import Path

import numpy as np
import pytest

from learning.training.squares import STATE, picture, run, write_squares
from x2w_learning.dagger.plan import Plan
from x2w_learning.training.recipe import Recipe
from x2w_policy_server.checkpoint_folder import is_small
from x2w_policy_server.xr2_policy import load_policy
from x2w_proto import wire
from x2w_proto.errors import InputError
from x2w_proto.policy import ChunkRequest
from x2w_proto.toml_file import read_toml

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_few_episodes_learns_from_pixels_and_is_served_uncompiled_and_refuses_lora(tmp_path):
    data, out = write_squares(tmp_path / "data", episodes=60, frames=1), tmp_path / "out"
    run(
        data,
        out,
        **read_toml(EXAMPLES / "few_episodes.toml", "recipe") | {"steps": 120, "batch_size": 16, "mirror": False},
    )
    policy, goals = load_policy(str(out)), np.random.default_rng(1).uniform(-1, 1, (20, 2))
    requests = (ChunkRequest({"head": picture(goal)}, STATE, "reach", np.zeros((0, 4)), 0) for goal in goals)
    messages = (wire.request_message(request, policy.contract) for request in requests)
    actions = np.array([policy.infer(wire.read_request(each, policy.contract))[0, :2] for each in messages])
    assert np.abs(actions - goals).mean() < np.abs(goals).mean() / 2
    assert is_small(out)
    with pytest.raises(InputError, match="would freeze the convolutions"):
        run(data, tmp_path / "lora", model="xr2-keypoints", start_from=str(out), lora_rank=2)


def test_two_tasks_is_a_recipe_that_never_mirrors_the_laundry():
    assert not Recipe.from_options(**read_toml(EXAMPLES / "two_tasks.toml", "recipe")).mirror


def test_few_corrections_replaces_a_rounds_defaults():
    plan = Plan(task="fold", base="base", data=(), recipe=read_toml(EXAMPLES / "few_corrections.toml", "recipe"))
    assert (plan.round_recipe().balance, plan.round_recipe().lead_in_rows) == (False, 8)
    assert (plan.round_recipe(steps=7).steps, plan.round_recipe(steps=7).epochs) == (7, None)

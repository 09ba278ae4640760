"""Training from a checkpoint: whole, and through LoRA."""

import copy

import numpy as np
import pytest
import torch

from learning.training.squares import STATE, STILL_AT, picture, recipe, run, write_squares
from x2w_learning.training.continuation import widen
from x2w_learning.training.lora import Adapted, adapt, merged_weights
from x2w_learning.training.recipe import Recipe
from x2w_policy_server.checkpoint import load_checkpoint
from x2w_policy_server.config import PRESETS
from x2w_policy_server.statistics import ActionSpread, StateSpread
from x2w_policy_server.xr2_policy import XR2Policy
from x2w_proto import wire
from x2w_proto.errors import InputError
from x2w_proto.policy import ChunkRequest


@pytest.fixture(scope="module")
def base(squares, tmp_path_factory):
    out = tmp_path_factory.mktemp("base")
    run(squares, out)
    return out


def chunk(model):
    request = ChunkRequest({"head": picture((0.5, 0))}, STATE, "a", np.zeros((0, 4)), noise_seed=0)
    return XR2Policy(model).infer(wire.read_request(wire.request_message(request, model.contract), model.contract))


def test_run_starts_from_the_checkpoints_weights_and_statistics(base, tmp_path):
    other = write_squares(tmp_path / "data", episodes=4, frames=2, seed=5)
    with pytest.raises(InputError, match="is not the model that was asked for"):
        run(other, tmp_path / "out", model="xr2-small", start_from=str(base))
    run(other, tmp_path / "out", start_from=str(base), steps=1, learning_rate=1e-9)
    before, after = load_checkpoint(base), load_checkpoint(tmp_path / "out")
    assert after.config == before.config
    torch.testing.assert_close(after.state_dict(), before.state_dict())
    torch.testing.assert_close(dict(after.normaliser.named_buffers()), dict(before.normaliser.named_buffers()))


def test_only_values_that_begin_to_move_get_new_scales_and_the_policy_acts_as_before(base):
    model = load_checkpoint(base)
    known, before = model.statistics, chunk(load_checkpoint(base))
    moving = ActionSpread(mean=(0.0,) * 50, scale=tuple(np.linspace(0.1, 1, 50)))
    x = known.action["x.position"]
    somewhat_wider = ActionSpread(mean=x.mean, scale=[2 * scale for scale in x.scale])
    state = known.state | {"still.position": StateSpread(mean=STILL_AT + 0.4, scale=0.3)}
    action = known.action | {"still.position": moving, "x.position": somewhat_wider}
    widen(model, known.model_copy(update={"state": state, "action": action}))

    assert dict(model.statistics.state["still.position"]) == pytest.approx({"mean": STILL_AT, "scale": 0.5})
    assert model.statistics.action["still.position"].scale == pytest.approx(moving.scale)
    assert model.statistics.action["x.position"].scale == pytest.approx(x.scale)
    np.testing.assert_allclose(chunk(model), before, atol=0.02)


def test_full_size_checkpoint_takes_the_full_sizes_defaults_unless_told_otherwise():
    chosen = Recipe(start_from="big", micro_batch_size=2).for_model(PRESETS["xr2-5b"])
    assert (chosen.learning_rate, chosen.micro_batch_size) == (5e-5, 2)


def test_merged_weights_compute_what_the_adapters_did():
    torch.manual_seed(0)
    plain = torch.nn.Sequential(torch.nn.Linear(6, 5), torch.nn.LayerNorm(5), torch.nn.Linear(5, 4, bias=False))
    adapted, inputs = copy.deepcopy(plain), torch.randn(3, 6)
    adapt(adapted, rank=2)
    assert torch.equal(adapted(inputs), plain(inputs))
    for layer in adapted:
        if isinstance(layer, Adapted):
            torch.nn.init.normal_(layer.up)
    assert not torch.allclose(adapted(inputs), plain(inputs), atol=0.1)
    plain.load_state_dict(merged_weights(adapted, keep=True))
    torch.testing.assert_close(plain(inputs), adapted(inputs))


def test_lora_exports_a_plain_checkpoint_whose_backbone_changed_by_its_rank(squares, base, tmp_path):
    run(squares, tmp_path, start_from=str(base), lora_rank=2, activation_checkpointing=True)
    before, after = load_checkpoint(base).state_dict(), load_checkpoint(tmp_path).state_dict()

    def rank(name):
        return torch.linalg.matrix_rank(after[name] - before[name], atol=1e-5)

    assert rank("backbone.visual.blocks.0.attn.qkv.weight") == 2
    assert rank("backbone.language_model.layers.0.mlp.up_proj.weight") == 2
    assert rank("backbone.language_model.embed_tokens.weight") == 0
    assert rank("expert.blocks.0.mlp.up_proj.weight") > 2


def test_lora_on_a_random_backbone_is_refused():
    with pytest.raises(InputError, match="would freeze a random backbone"):
        Recipe.from_options(**dict(recipe()) | {"lora_rank": 4})

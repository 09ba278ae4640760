import errno
import json
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch

from policy_server.tiny_model import CONTRACT, random_model, random_request
from x2w_policy_server import checkpoint_folder
from x2w_policy_server.checkpoint import load_checkpoint, save_checkpoint
from x2w_policy_server.checkpoint_folder import read_contract, resolve_checkpoint
from x2w_policy_server.xr2_policy import XR2Policy, load_policy
from x2w_proto import atomic_file
from x2w_proto.errors import InputError, X2WError


@pytest.fixture
def folder(tmp_path):
    save_checkpoint(random_model(), tmp_path / "fold")
    return tmp_path / "fold"


def test_loaded_policy_gives_the_saved_models_chunks(folder):
    request = random_request(delay=4)
    np.testing.assert_allclose(
        load_policy(str(folder)).infer(request), XR2Policy(random_model()).infer(request), atol=1e-4
    )
    assert read_contract(folder) == CONTRACT
    assert sorted(path.name for path in folder.iterdir()) == ["checkpoint.json", "model.safetensors"]


def test_demo_names_the_bundled_folder(folder, monkeypatch):
    monkeypatch.setattr(checkpoint_folder, "DEMO_FOLDER", folder)
    assert resolve_checkpoint("demo") == folder


def test_full_disk_while_refreshing_leaves_the_old_weights(folder, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(atomic_file.os, "fsync", fail)
    with pytest.raises(X2WError, match="No space left"):
        save_checkpoint(random_model(seed=1), folder)
    assert torch.equal(load_checkpoint(folder).expert.positions, random_model().expert.positions)


def test_another_models_checkpoint_is_not_overwritten(folder):
    with pytest.raises(InputError, match="another model"):
        save_checkpoint(random_model(head="clean"), folder)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda fields: fields.update(format_version=2, novelty=1), "format version 2.*\nUpgrade"),
        (lambda fields: fields.pop("format_version"), "format_version should be 1"),
        (lambda fields: fields.pop("statistics"), "statistics: Field required"),
        (lambda fields: fields["statistics"]["state"].pop("elbow.effort"), 'lack the state value "elbow.effort"'),
        (lambda fields: fields["contract"].update(action_names=["a", "b", "c"]), 'lack the action value "a"'),
        (lambda fields: fields["contract"]["state_names"].pop(), '"wheel.effort" that is not in the contract'),
        (lambda fields: fields["statistics"]["action"]["wheel.velocity"]["mean"].pop(), "49 means"),
        (lambda fields: fields["statistics"]["state"]["elbow.effort"].update(scale=0), "elbow.effort.scale"),
        (lambda fields: fields["statistics"]["state"]["elbow.effort"].update(mean=float("nan")), "finite"),
        (lambda fields: fields["contract"]["cameras"][0].update(width=100), "multiples of 32"),
        (lambda fields: fields["model"].update(exposed_layers=[0, 1, 9]), "exposed_layers"),
        (lambda fields: fields["model"].update(rows_per_token=7), "multiple of rows_per_token"),
        (lambda fields: fields["model"]["expert"].update(mlp_width=64), r"\(24, 32\), but .* implies \(24, 64\)"),
        (lambda fields: fields["model"]["text"].update(depth=5), "lacks the weight"),
        (lambda fields: fields["model"]["vision"].update(depth=2), "not in the model"),
    ],
)
def test_malformed_description_is_refused_by_name(folder, edit, message):
    path = folder / "checkpoint.json"
    fields = json.loads(path.read_text())
    edit(fields)
    path.write_text(json.dumps(fields))
    with pytest.raises(InputError, match=message):
        load_policy(str(folder))


@pytest.mark.parametrize("file", ["checkpoint.json", "model.safetensors"])
@pytest.mark.parametrize("kept", [None, 0, 1000, -10])
def test_missing_or_truncated_file_is_named(folder, file, kept):
    if kept is None:
        (folder / file).unlink()
    else:
        (folder / file).write_bytes((folder / file).read_bytes()[:kept])
    with pytest.raises(InputError, match=file):
        load_policy(str(folder))


def test_weights_that_are_not_finite_are_refused(folder):
    weights = random_model().state_dict()
    weights["expert.output.bias"][0] = torch.nan
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match=r'"expert\.output\.bias" is not finite'):
        load_policy(str(folder))


def test_path_that_is_not_a_folder_says_what_to_give(folder):
    with pytest.raises(InputError, match="no checkpoint folder at /"):
        resolve_checkpoint(str(folder / "missing"))
    with pytest.raises(InputError, match="is a file"):
        resolve_checkpoint(str(folder / "model.safetensors"))


def test_serving_and_reading_a_contract_do_not_import_torch(folder):
    script = (
        "import sys, x2w_policy_server.serving.server, x2w_learning.training.recipe;"
        "import x2w_policy_server.checkpoint_folder as c;"
        "print(c.read_contract(c.resolve_checkpoint(sys.argv[1])).robot, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder], text=True) == "toy False\n"

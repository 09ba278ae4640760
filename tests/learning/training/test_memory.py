"""The estimate, and the two ways to need less."""

import pytest
import torch
from safetensors.torch import load_file

from learning.training.squares import CPU, load, recipe, run
from x2w_learning.training.batches import draw_batch
from x2w_learning.training.dataset_contract import fit_camera
from x2w_learning.training.footprint import activation_bytes, estimate, require_fit
from x2w_learning.training.measurement import measure
from x2w_learning.training.objective import Objective
from x2w_learning.training.placement import checkpoint_activations
from x2w_learning.training.processes import Processes
from x2w_learning.training.recipe import Recipe
from x2w_policy_server import memory
from x2w_policy_server.checkpoint_folder import read_contract, resolve_checkpoint
from x2w_policy_server.config import PRESETS
from x2w_policy_server.model import XR2
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import NoRoomError


def saved_bytes(objective, batch):
    """What autograd keeps for the backward pass."""
    sizes = {}

    def note(tensor):
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        objective(batch)
    return sum(sizes.values())


@pytest.mark.parametrize("checkpointing", [False, True])
def test_estimate_of_a_samples_activations_is_above_and_near_what_is_kept(squares, tmp_path, checkpointing):
    cameras = [CameraSpec(name="head", width=192, height=128)]
    chosen = {"model": "xr2-small", "cameras": cameras, "activation_checkpointing": checkpointing}
    data = load(squares, tmp_path, **chosen).training
    measured = measure(data, 0.0)
    objective = Objective(XR2(PRESETS["xr2-small"], data.contract, measured.statistics), measured.absolute, 2.0)
    if checkpointing:
        checkpoint_activations(objective)
    two, one = (draw_batch(data, objective.model.normaliser, recipe(batch_size=size), 0) for size in (2, 1))
    kept = saved_bytes(objective, two) - saved_bytes(objective, one)
    estimated = activation_bytes(PRESETS["xr2-small"], data.contract, recipe(**chosen), bfloat16=False)
    assert kept < estimated < (3 if checkpointing else 1.5) * kept  # it also counts the block that runs again


def test_estimate_of_weights_and_moments_is_what_a_run_saves(squares, tmp_path):
    run(squares, tmp_path, steps=1)
    footprint = estimate(recipe().model, read_contract(tmp_path), recipe(), CPU, bfloat16=False)
    saved = sum(tensor.nbytes for tensor in load_file(tmp_path / "resume/state.safetensors").values() if tensor.ndim)
    assert footprint.weights + footprint.optimiser == saved


def test_full_size_is_told_to_use_lora_or_more_cards_and_then_fits_24_gb(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda _: 24e9)
    monkeypatch.setattr(Processes, "has_bfloat16", True)
    full, card, contract = (
        Recipe(model="xr2-5b"),
        Processes(torch.device("cuda")),
        read_contract(resolve_checkpoint("demo")),
    )
    recorded = (camera.model_copy(update={"width": 1280, "height": 720}) for camera in contract.cameras)
    contract = contract.model_copy(
        update={"cameras": tuple(fit_camera(each, 32, full.max_pixels) for each in recorded)}
    )
    with pytest.raises(NoRoomError, match=r"would fit with --lora-rank 16, or with 8 such GPUs"):
        require_fit(full.model, contract, full, card)
    require_fit(full.model, contract, Recipe(model="xr2-5b", lora_rank=16), card)


def test_micro_batches_checkpointing_and_loader_threads_change_only_the_rounding(squares, tmp_path):
    plain = run(squares, tmp_path / "plain", steps=4)
    lean = run(squares, tmp_path / "lean", steps=4, micro_batch_size=3, activation_checkpointing=True, loader_threads=2)
    for name in ("flow_loss", "auxiliary_loss"):
        assert [getattr(each, name) for each in lean[1:]] == pytest.approx(
            [getattr(each, name) for each in plain[1:]], rel=1e-4
        )

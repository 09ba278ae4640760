"""`make gpu-check` runs these. They fail without a CUDA device."""

import pytest
import torch
from safetensors.torch import load_file

from learning.training.squares import recipe, run, write_squares
from x2w_learning.training import loader, replay
from x2w_learning.training.footprint import estimate
from x2w_learning.training.processes import Processes
from x2w_learning.training.trainer import train
from x2w_policy_server.checkpoint_folder import read_contract
from x2w_policy_server.config import PRESETS
from x2w_proto.contract import CameraSpec

LEAN = {"device": "cuda", "bfloat16": True, "activation_checkpointing": True, "micro_batch_size": 4}


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    return write_squares(tmp_path_factory.mktemp("squares"), episodes=3, frames=4, prompts=("a", "bb", "ccc"))


def losses(reports):
    return [report.flow_loss for report in reports[1:]]


def test_bfloat16_in_micro_batches_follows_float32(squares, tmp_path):
    lean, plain = run(squares, tmp_path / "lean", **LEAN), run(squares, tmp_path / "plain", device="cuda")
    assert losses(lean) == pytest.approx(losses(plain), rel=0.05)


@pytest.mark.parametrize("compiles", [False, True])
def test_replayed_steps_on_resident_data_follow_plain_steps_on_streamed_data(squares, tmp_path, monkeypatch, compiles):
    chosen = {"device": "cuda", "shown_state_noise": 0.1}
    replayed = run(squares, tmp_path / "replayed", **chosen, compile=compiles)
    monkeypatch.setattr(replay, "PLAIN_STEPS", 99)
    monkeypatch.setattr(loader, "RESIDENT_SHARE", 0)
    assert losses(replayed) == pytest.approx(losses(run(squares, tmp_path / "plain", **chosen)), rel=1e-3)


def test_interrupted_lora_run_resumes_to_the_same_weights(squares, tmp_path):
    def interrupt(report):
        if report.stage == "training" and report.done == 5:
            raise KeyboardInterrupt

    run(squares, tmp_path / "base", **LEAN)
    lora = LEAN | {"start_from": str(tmp_path / "base"), "lora_rank": 2, "save_every_s": 0}
    run(squares, tmp_path / "unbroken", **lora)
    with pytest.raises(KeyboardInterrupt):
        train(squares, tmp_path / "resumed", recipe(**lora), interrupt)
    assert run(squares, tmp_path / "resumed", **lora)[0].done == 5
    resumed, unbroken = (load_file(tmp_path / name / "model.safetensors") for name in ("resumed", "unbroken"))
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


def test_estimate_is_near_the_peak_of_a_model_with_full_size_blocks(squares, tmp_path):
    full = PRESETS["xr2-5b"]
    parts = {name: getattr(full, name).model_copy(update={"depth": 3}) for name in ("vision", "text", "expert")}
    parts["vision"] = parts["vision"].model_copy(update={"deepstack_blocks": (1,)})
    parts["text"] = parts["text"].model_copy(update={"vocabulary": recipe().model.text.vocabulary})
    model = full.model_copy(update=parts | {"exposed_layers": (1, 2, 3)})
    chosen = LEAN | {"model": model, "steps": 2, "cameras": [CameraSpec(name="head", width=384, height=224)]}
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run(squares, tmp_path, **chosen, learning_rate=5e-5)
    footprint = estimate(model, read_contract(tmp_path), recipe(**chosen), Processes(torch.device("cuda")), True)
    assert torch.cuda.max_memory_allocated() - before == pytest.approx(footprint.on_device, rel=0.2)

"""Two processes on the CPU, with the model sharded between them."""

import pytest
import torch
from safetensors.torch import load_file

from learning.training.squares import record, run
from learning.training.two_processes import SHARDED, launch
from x2w_proto.errors import InputError


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("processes")


@pytest.fixture(scope="module")
def data(folder):
    """With corrections, so that the processes' samples have different numbers of targets."""
    return record(folder / "data", "ssss", "sss", "..OOOO", "..OOOOOOOOOOOO.", success=None)


@pytest.fixture(scope="module")
def seen(data, folder):
    return launch(data, folder, "cpu")


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_each_process_holds_half_of_the_model_and_of_the_batch_and_one_reports(seen):
    assert [each["share_held"] for each in seen] == pytest.approx([0.5, 0.5], abs=0.05)
    assert [each["samples"] for each in seen] == [[3, 1], [3, 1]]
    assert [len(each["unbroken"]) for each in seen] == [3, 0]


def test_two_processes_learn_what_one_does(seen, data, folder):
    alone = run(data, folder / "alone", **SHARDED)
    assert [loss for _, loss, _ in seen[0]["unbroken"]] == pytest.approx(
        [each.flow_loss for each in alone[1:]], rel=1e-3
    )
    assert seen[0]["unbroken"][-1][2] == pytest.approx(alone[-1].validation_loss, rel=1e-3)
    torch.testing.assert_close(weights(folder / "unbroken"), weights(folder / "alone"), atol=3e-4, rtol=0)


def test_sharded_run_resumes_exactly_and_in_one_process_too(seen, data, folder):
    assert seen[0]["resumed"][0][0] == 2
    torch.testing.assert_close(weights(folder / "resumed"), weights(folder / "unbroken"), atol=0, rtol=0)
    assert run(data, folder / "for_one_process", **SHARDED)[0].done == 1
    torch.testing.assert_close(weights(folder / "for_one_process"), weights(folder / "unbroken"), atol=3e-4, rtol=0)


def test_sharded_lora_in_bfloat16_is_merged_and_follows_one_process(seen, data, folder):
    alone = run(data, folder / "lora_alone", **SHARDED, start_from=str(folder / "unbroken"), lora_rank=2, bfloat16=True)
    assert [loss for _, loss, _ in seen[0]["lora"]] == pytest.approx([each.flow_loss for each in alone[1:]], rel=0.03)
    name = "backbone.visual.blocks.0.attn.qkv.weight"
    change = weights(folder / "lora")[name] - weights(folder / "unbroken")[name]
    assert torch.linalg.matrix_rank(change, atol=1e-5) == 2


def test_batch_that_the_processes_cannot_share_is_refused(squares, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "3")
    with pytest.raises(InputError, match="3 processes can't share a batch of 8"):
        run(squares, tmp_path)

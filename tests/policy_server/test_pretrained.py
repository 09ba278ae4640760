"""Qwen's own weights are not used: the loader gets a sharded checkpoint that transformers wrote."""

import json
import shutil

import pytest
import torch
from benchmarks.support.model_sizes import X2W
from benchmarks.support.stock_model import qwen_config
from tokenizers import Tokenizer as Pieces
from tokenizers import models, pre_tokenizers, trainers
from transformers import Qwen3VLForConditionalGeneration, Qwen3VLModel

from learning.training.squares import recipe, write_squares
from policy_server.tiny_model import CONFIG, random_model, random_request
from x2w_learning.training.recipe import Recipe
from x2w_learning.training.trainer import train
from x2w_policy_server import memory
from x2w_policy_server.backbone import Backbone
from x2w_policy_server.checkpoint import load_checkpoint, save_checkpoint
from x2w_policy_server.config import PRESETS, Vocabulary
from x2w_policy_server.model import XR2
from x2w_policy_server.pretrained import Pretrained
from x2w_policy_server.serving_form import settle
from x2w_policy_server.staging import Staging
from x2w_policy_server.tokenizer import Tokenizer
from x2w_policy_server.weights import without_weights
from x2w_policy_server.xr2_policy import XR2Policy, load_policy
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import InputError, X2WError

MARKERS = ["<|endoftext|>", "<|im_start|>", "<|vision_start|>", "<|vision_end|>"]
VOCABULARY = Vocabulary(size=280, padding=270, opening=(271,), vision_start=272, vision_end=273)
MODEL = CONFIG.model_copy(update={"text": CONFIG.text.model_copy(update={"vocabulary": VOCABULARY})})


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder, pieces = tmp_path_factory.mktemp("qwen"), Pieces(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(vocab_size=270, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    pieces.train_from_iterator(["fold the cloth"] * 9 + ["and then wave goodbye"], trainer)
    pieces.add_special_tokens(MARKERS)
    pieces.add_tokens(["<think>"])
    pieces.save(str(folder / "tokenizer.json"))
    torch.manual_seed(5)
    qwen = Qwen3VLForConditionalGeneration(qwen_config(MODEL)).to(torch.bfloat16)
    qwen.save_pretrained(folder, max_shard_size="50KB")
    assert len(list(folder.glob("*.safetensors"))) > 2
    return folder, qwen.model.state_dict()


def test_training_starts_from_the_published_weights_and_keeps_the_tokenizer(published, tmp_path):
    folder, weights = published
    chosen = recipe(model=MODEL, backbone=str(folder), steps=1, learning_rate=1e-9)
    train(write_squares(tmp_path / "data", 2, 2), tmp_path / "out", chosen, lambda _: None)
    trained = load_checkpoint(tmp_path / "out")
    torch.testing.assert_close(
        dict(trained.backbone.state_dict()), {name: each.float() for name, each in weights.items()}
    )
    assert len(trained.tokenizer.encode("fold the cloth")) == 1 + 3


def test_markers_typed_in_a_prompt_stay_text(published):
    source, prompt = (published[0] / "tokenizer.json").read_text(), f"fold {''.join(MARKERS)}<think>"
    assert Pieces.from_str(source).encode(prompt).ids[-5:] == [270, 271, 272, 273, 274]
    opening, *text = Tokenizer(VOCABULARY, source).encode(prompt)
    assert (opening, max(text) < 270) == (271, True)
    assert "".join(map(Pieces.from_str(source).id_to_token, text)) == prompt.replace(" ", "Ġ")


def test_checkpoint_serves_with_its_tokenizer_and_not_without(published, tmp_path):
    model = random_model(tokenizer_json=(published[0] / "tokenizer.json").read_text(), text=MODEL.text)
    save_checkpoint(model, tmp_path)
    assert (load_policy(str(tmp_path)).infer(random_request()) == XR2Policy(model).infer(random_request())).all()
    (tmp_path / "tokenizer.json").unlink()
    with pytest.raises(InputError, match=r"tokenizer\.json"):
        load_policy(str(tmp_path))


def test_configuration_is_read_as_transformers_4_wrote_it_and_another_models_is_refused(published, tmp_path):
    folder = shutil.copytree(published[0], tmp_path / "qwen")
    config = json.loads((folder / "config.json").read_text())
    text = config["text_config"]
    text["rope_scaling"] = text.pop("rope_parameters")
    text["rope_theta"] = text["rope_scaling"].pop("rope_theta")
    (folder / "config.json").write_text(json.dumps(config))
    pretrained = Pretrained(str(folder), MODEL)
    with pytest.raises(InputError, match="hidden_size is 40, and the model's backbone has 2560"):
        Pretrained(str(folder), PRESETS["xr2-5b"])
    (shard := next(folder.glob("*.safetensors"))).unlink()
    with pytest.raises(InputError, match=shard.name):
        pretrained.load_into(Backbone(MODEL, X2W.contract.cameras))


@torch.no_grad()
def test_full_size_has_qwens_weights_and_runs_on_the_meta_device(published):
    config, cameras = PRESETS["xr2-5b"], tuple(CameraSpec(name=name, width=256, height=256) for name in "abc")
    contract = X2W.contract.model_copy(update={"cameras": cameras})
    with without_weights():
        model = XR2(config, contract, X2W.statistics, (published[0] / "tokenizer.json").read_text()).to("meta")
    with torch.device("meta"):
        shapes = {name: each.shape for name, each in Qwen3VLModel(qwen_config(config)).state_dict().items()}
    assert {name: each.shape for name, each in model.backbone.state_dict().items()} == shapes
    assert sum(weight.numel() for weight in model.backbone.parameters()) == 4_437_815_808
    assert sum(weight.numel() for weight in model.parameters()) == pytest.approx(4.98e9, rel=0.002)
    settle(model, torch.device("meta"), torch.bfloat16)
    assert sum(weight.nbytes for weight in model.parameters()) == pytest.approx(9.6e9, rel=0.005)
    assert model(Staging(model, 3).inputs(3, 128)).shape == (3, 50, 25)


def test_full_size_starts_from_qwen_and_is_refused_before_a_download_where_it_cannot_train(tmp_path, monkeypatch):
    chosen = Recipe(model="xr2-5b", compile=False)
    assert chosen.backbone == "Qwen/Qwen3-VL-4B-Instruct"
    monkeypatch.setattr(memory, "free_bytes", lambda _: 24e9)
    with pytest.raises(X2WError, match=r"needs at least 68\.8 GB"):
        train(write_squares(tmp_path / "data", 1, 2), tmp_path / "out", chosen, lambda _: None)

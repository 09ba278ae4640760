"""Starts a model's backbone from Qwen3-VL's weights and tokenizer, as transformers saves them."""

import json
from pathlib import Path
from typing import Any

from torch import Tensor

from x2w_policy_server.backbone import Backbone
from x2w_policy_server.checkpoint_folder import TOKENIZER_FILE, WEIGHTS_FILE, damaged, find_folder, read_tokenizer
from x2w_policy_server.config import ModelConfig, VisionConfig
from x2w_policy_server.weights import map_weights, require_weights
from x2w_proto.errors import InputError

CONFIG_FILE, INDEX_FILE = "config.json", "model.safetensors.index.json"
CHOICES = "Give a Qwen3-VL model as a folder that transformers saved, or as OWNER/NAME on Hugging Face."


class Pretrained:
    def __init__(self, name: str, config: ModelConfig) -> None:
        """Downloads a hub model, and refuses one whose configuration is not that of `config`'s backbone."""
        self._folder = find_folder(name, [CONFIG_FILE, TOKENIZER_FILE, INDEX_FILE, "*.safetensors"], CHOICES)
        published = self._json(CONFIG_FILE)
        for place, expected in _settings(config).items():
            if (found := _look_up(published, place)) != expected:
                problem = f"its {place} is {found}, and the model's backbone has {expected}"
                raise damaged(self._folder / CONFIG_FILE, problem)
        self.tokenizer_json = read_tokenizer(self._folder)

    def load_into(self, backbone: Backbone) -> None:
        """The weights become views of the files, in the type that those have."""
        is_sharded = (self._folder / INDEX_FILE).exists()
        files = set(self._json(INDEX_FILE).get("weight_map", {}).values()) if is_sharded else {WEIGHTS_FILE}
        weights: dict[str, Tensor] = {}
        for file in sorted(files):
            shard = map_weights(self._folder / Path(file).name)
            weights |= {name.removeprefix("model."): weight for name, weight in shard.items()}
        weights.pop("lm_head.weight", None)
        require_weights(self._folder, weights, backbone.state_dict(), "the recipe")
        backbone.load_state_dict(weights, assign=True)

    def _json(self, file: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self._folder / file).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise damaged(self._folder / file, f"it is missing or not a JSON object ({error})") from error


def _settings(config: ModelConfig) -> dict[str, object]:
    """What the weights' shapes would not show, and the two sizes by which users tell the models apart."""
    text, vision = config.text, config.vision
    if not isinstance(vision, VisionConfig):
        raise InputError("this model sees by keypoints, so it can't start from Qwen3-VL. Leave out --backbone.")
    return {
        "model_type": "qwen3_vl",
        "text_config.hidden_size": text.width,
        "text_config.num_hidden_layers": text.depth,
        "text_config.rope_theta": text.rope_theta,
        "text_config.mrope_section": list(text.rope_sections),
        "vision_config.num_heads": vision.heads,
        "vision_config.deepstack_visual_indexes": list(vision.deepstack_blocks),
        "vision_start_token_id": text.vocabulary.vision_start,
        "vision_end_token_id": text.vocabulary.vision_end,
    }


def _look_up(published: dict[str, Any], place: str) -> object:
    section, _, key = place.rpartition(".")
    fields = published.get(section, {}) if section else published
    # The published files have rope_scaling, and transformers 5 writes rope_parameters.
    return (fields | (fields.get("rope_scaling") or {}) | (fields.get("rope_parameters") or {})).get(key)

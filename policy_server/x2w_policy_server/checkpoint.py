"""Saves and loads a model as a folder of JSON and safetensors."""

import hashlib
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from x2w_policy_server.checkpoint_folder import (
    DESCRIPTION_FILE,
    FORMAT_VERSION,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
    Description,
    read_description,
    read_tokenizer,
)
from x2w_policy_server.config import BYTES
from x2w_policy_server.model import XR2
from x2w_policy_server.weights import map_weights, require_weights, without_weights
from x2w_proto.atomic_file import replacing, write_atomically
from x2w_proto.errors import InputError


def _describe(model: XR2) -> Description:
    return Description(
        format_version=FORMAT_VERSION, contract=model.contract, model=model.config, statistics=model.statistics
    )


def save_checkpoint(model: XR2, folder: Path, weights: dict[str, Tensor] | None = None) -> None:
    """Create a checkpoint, or refresh its weights. At every moment the folder is a whole checkpoint or not one at all.

    The description is written last and never changes, so it can't be paired with another model's weights.
    `weights` stand in for the model's own, where those are sharded or adapted.
    """
    description, is_new = _describe(model), not (folder / DESCRIPTION_FILE).exists()
    if not is_new and read_description(folder) != description:
        raise InputError(f"{folder} holds the checkpoint of another model. Choose another folder.")
    with replacing(folder / WEIGHTS_FILE, SafetensorError) as partial:
        safetensors.torch.save_file(weights or model.state_dict(), partial)
    if is_new:
        if model.tokenizer.source:
            write_atomically(folder / TOKENIZER_FILE, model.tokenizer.source.encode())
        write_atomically(folder / DESCRIPTION_FILE, description.model_dump_json(indent=1).encode() + b"\n")


def load_checkpoint(folder: Path) -> XR2:
    """The weights are views of the file, which `settle` copies."""
    description, weights = read_description(folder), map_weights(folder / WEIGHTS_FILE)
    tokenizer = "" if description.model.text.vocabulary == BYTES else read_tokenizer(folder)
    with without_weights():
        model = XR2(description.model, description.contract, description.statistics, tokenizer)
    require_weights(folder / WEIGHTS_FILE, weights, model.state_dict(), DESCRIPTION_FILE)
    model.load_state_dict({name: weight.float() for name, weight in weights.items()}, assign=True)
    return model.eval()


def fingerprint(model: XR2) -> str:
    """Eight hexadecimal digits that change with anything that is saved."""
    digest = hashlib.sha256((_describe(model).model_dump_json() + model.tokenizer.source).encode())
    for weight in model.state_dict().values():
        digest.update(weight.numpy().data)
    return digest.hexdigest()[:8]

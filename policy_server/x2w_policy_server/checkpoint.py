"""Saves and loads a model as a folder of JSON and safetensors."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from x2w_policy_server.atomic_file import write_atomically
from x2w_policy_server.checkpoint_folder import (
    DESCRIPTION_FILE,
    FORMAT_VERSION,
    WEIGHTS_FILE,
    Description,
    damaged,
    read_description,
)
from x2w_policy_server.model import XR2
from x2w_proto.errors import InputError


def save_checkpoint(model: XR2, folder: Path) -> None:
    """Create a checkpoint, or refresh its weights. At every moment the folder is a whole checkpoint or not one at all.

    The description is written last and never changes, so it can't be paired with another model's weights.
    """
    description = Description(
        format_version=FORMAT_VERSION, contract=model.contract, model=model.config, statistics=model.statistics
    )
    is_new = not (folder / DESCRIPTION_FILE).exists()
    if not is_new and read_description(folder) != description:
        raise InputError(f"{folder} holds the checkpoint of another model. Choose another folder.")
    write_atomically(folder / WEIGHTS_FILE, safetensors.torch.save(model.state_dict()))
    if is_new:
        write_atomically(folder / DESCRIPTION_FILE, description.model_dump_json(indent=1).encode() + b"\n")


def load_checkpoint(folder: Path) -> XR2:
    description = read_description(folder)
    path = folder / WEIGHTS_FILE
    try:
        weights = safetensors.torch.load_file(path)
    except (OSError, SafetensorError) as error:
        raise damaged(path, f"it is missing, cut short or not safetensors ({error})") from error
    model = XR2(description.model, description.contract, description.statistics)
    _require_weights(path, weights, model.state_dict())
    model.load_state_dict(weights)
    return model.eval()


def _require_weights(path: Path, found: Mapping[str, Tensor], expected: Mapping[str, Tensor]) -> None:
    for name in sorted(found.keys() | expected.keys()):
        if name not in found:
            raise damaged(path, f'it lacks the weight "{name}"')
        if name not in expected:
            raise damaged(path, f'it has a weight "{name}" that is not in the model of {DESCRIPTION_FILE}')
        if found[name].shape != expected[name].shape:
            shapes = f"{tuple(found[name].shape)}, but {DESCRIPTION_FILE} implies {tuple(expected[name].shape)}"
            raise damaged(path, f'the weight "{name}" has the shape {shapes}')
        if not found[name].isfinite().all():
            raise damaged(path, f'the weight "{name}" is not finite')

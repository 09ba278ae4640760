"""Finds a LeRobot checkpoint in or under a folder, without importing LeRobot."""

import json
from pathlib import Path

from x2w_proto.errors import InputError

MODEL = "pretrained_model"
PLACES = (".", MODEL, f"last/{MODEL}", f"checkpoints/last/{MODEL}")
"""As seen from the model's folder, a step's, `checkpoints`, and the output of `lerobot-train`."""
STEPS = (f"*/{MODEL}", f"checkpoints/*/{MODEL}")


def checkpoints_in(folder: Path) -> list[Path]:
    """The one that training marked as its last, or else all."""
    for place in PLACES:
        if _is_checkpoint(folder / place):
            return [folder / place]
    try:
        return sorted(each for pattern in STEPS for each in folder.glob(pattern) if _is_checkpoint(each))
    except (OSError, ValueError):
        return []


def only_checkpoint_in(folder: Path) -> Path:
    found = checkpoints_in(folder)
    if len(found) != 1:
        such_as = f", such as {found[-1]}" if found else ""
        raise InputError(f"{folder} holds {len(found)} LeRobot checkpoints. Name the folder of one{such_as}.")
    # Training may move `last` on while this loads.
    return found[0].resolve()


def _is_checkpoint(folder: Path) -> bool:
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(config, dict) and {"type", "input_features"} <= config.keys()

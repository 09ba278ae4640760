"""Loads a checkpoint with LeRobot's own loaders, without their silent fallbacks and without a pickle."""

from pathlib import Path
from typing import Any, NoReturn
from unittest.mock import patch

import torch
from lerobot.configs import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors

from x2w_proto.errors import InputError

PROCESSOR_FILES = ("policy_preprocessor.json", "policy_postprocessor.json")
FORGIVING_TYPES = ("pi0", "pi05", "pi0_fast")
"""Their loaders print a warning when the weights don't load, and return a model with random ones."""


def load_lerobot(folder: Path) -> tuple[Any, Any, Any]:
    """The policy, its pre-processor and its post-processor."""
    for name in PROCESSOR_FILES:
        if not (folder / name).is_file():
            raise InputError(
                f"{folder} has no {name}, which holds its normalisation. Copy the whole checkpoint, or convert an old "
                "one with `python -m lerobot.processor.migrate_policy_normalization`."
            )
    try:
        with patch.object(torch, "load", _refuse_pickle):
            config = _config(folder)
            # The mapping names the policy's own inputs, so the dataset's names need no renaming.
            overrides = {
                "device_processor": {"device": config.device},
                "rename_observations_processor": {"rename_map": {}},
            }
            processors = make_pre_post_processors(config, folder, preprocessor_overrides=overrides)
            return _policy(folder, config), *processors
    except InputError:
        raise
    except Exception as error:  # LeRobot's errors have no common base
        raise InputError(
            f"LeRobot can't load {folder}: {type(error).__name__}: {error}\n"
            "Check that the checkpoint is whole, and that LeRobot's extra for this policy is installed."
        ) from error


def _config(folder: Path) -> Any:
    config = PreTrainedConfig.from_pretrained(folder)
    if config.n_obs_steps != 1:
        raise InputError(
            f'{folder} is a "{config.type}" policy that looks at its last {config.n_obs_steps} observations, and a '
            "request carries one.\nUse a policy with n_obs_steps = 1, such as ACT, SmolVLA or π0.5."
        )
    config.device = "cuda" if torch.cuda.is_available() else "cpu"
    # The runtime does the ensembling. The checkpoint has the backbone's weights, so torchvision's pickle isn't fetched.
    for unused in ("temporal_ensemble_coeff", "pretrained_backbone_weights"):
        if hasattr(config, unused):
            setattr(config, unused, None)
    return config


def _policy(folder: Path, config: Any) -> Any:
    policy_class, completed = get_policy_class(config.type), []
    load_weights = policy_class.load_state_dict

    def load_and_note(*arguments: Any, **options: Any) -> Any:
        completed.append(load_weights(*arguments, **options))
        return completed[-1]

    with patch.object(policy_class, "load_state_dict", load_and_note):
        policy = policy_class.from_pretrained(folder, config=config, strict=True)
    if config.type in FORGIVING_TYPES and not completed:
        raise InputError(
            f"the weights in {folder} did not load, and LeRobot printed why.\nCopy it again, or use another checkpoint."
        )
    return policy.to(config.device).eval()


def _refuse_pickle(source: object, *_: object, **__: object) -> NoReturn:
    raise InputError(f"this policy would unpickle {source}, and the server never does. Convert it to safetensors.")

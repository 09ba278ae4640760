"""Reads safetensors into a model without holding a second copy, which at five billion parameters would not fit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from x2w_policy_server.checkpoint_folder import damaged


@contextmanager
def without_weights() -> Iterator[None]:
    """Modules built here have parameters on the meta device, which take no memory or time, and real buffers."""

    def on_meta(module: nn.Module, name: str, parameter: nn.Parameter) -> nn.Parameter:
        return nn.Parameter(parameter.to("meta"))

    with register_module_parameter_registration_hook(on_meta):  # type: ignore[arg-type]
        yield


def map_weights(path: Path) -> dict[str, Tensor]:
    """The tensors are views of the file until they are copied."""
    try:
        return safetensors.torch.load_file(path)
    except (OSError, SafetensorError) as error:
        raise damaged(path, f"it is missing, cut short or not safetensors ({error})") from error


def require_weights(path: Path, found: Mapping[str, Tensor], expected: Mapping[str, Tensor], described_in: str) -> None:
    for name in sorted(found.keys() | expected.keys()):
        if name not in found:
            raise damaged(path, f'it lacks the weight "{name}"')
        if name not in expected:
            raise damaged(path, f'it has a weight "{name}" that is not in the model of {described_in}')
        if found[name].shape != expected[name].shape:
            shapes = f"{tuple(found[name].shape)}, but {described_in} implies {tuple(expected[name].shape)}"
            raise damaged(path, f'the weight "{name}" has the shape {shapes}')
        if not all(extreme.isfinite() for extreme in found[name].aminmax()):
            raise damaged(path, f'the weight "{name}" is not finite')

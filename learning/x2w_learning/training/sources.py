"""The datasets of one run."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from x2w_episodes.reader import Dataset
from x2w_episodes.schema import Schema
from x2w_proto.contract import Contract
from x2w_proto.errors import InputError


class Source(NamedTuple):
    dataset: Dataset
    episodes: int
    """How many are used, from the first."""


def open_sources(names: Path | str | Sequence[Path | str]) -> list[Source]:
    """Each name is a folder or a hub id. `NAME@N` stands for its first N episodes."""
    sources = [_open_source(str(name)) for name in ([names] if isinstance(names, Path | str) else names)]
    if not any(source.episodes for source in sources):
        found = ", ".join(str(source.dataset.path) for source in sources)
        raise InputError(f"there are no episodes in {found or 'an empty list'}. Record some with `x2w collect`.")
    return sources


def _open_source(name: str) -> Source:
    limited = None if Path(name).exists() else re.fullmatch(r"(.+)@([0-9]+)", name)
    dataset = Dataset(limited[1] if limited else name)
    episodes = int(limited[2]) if limited else len(dataset)
    if episodes > len(dataset):
        raise InputError(f"{name} asks for {episodes} episodes, but {dataset.path} has {len(dataset)}.")
    return Source(dataset, episodes)


def require_same_robot(schema: Schema, contract: Contract, found_in: Path, expected_by: str) -> None:
    cameras = {camera.name for camera in schema.cameras}
    for what, found, expected in [
        ("the robot", schema.robot, contract.robot),
        ("the frame rate", schema.fps, contract.rate_hz),
        ("the state values", schema.state_names, contract.state_names),
        ("the action values", schema.action_names, contract.action_names),
        ("the cameras", sorted(cameras), sorted(cameras | {camera.name for camera in contract.cameras})),
    ]:
        if found != expected:
            raise InputError(f"{found_in} has {what} {found!r}, but {expected_by} has {expected!r}.")

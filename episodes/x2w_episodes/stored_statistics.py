"""The statistics that a dataset's metadata claims, which need not be true of its data."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from x2w_episodes.layout import EPISODES_GLOB, STATS_PATH, inside
from x2w_episodes.parquet import read_table
from x2w_episodes.statistics import Statistics
from x2w_proto.errors import InputError


def read_statistics(root: Path) -> Statistics | None:
    path = inside(root, STATS_PATH)
    return _arrays(path, json.loads(path.read_bytes())) if path.exists() else None


def read_episode_statistics(root: Path) -> Iterator[Statistics]:
    for found in sorted(root.glob(EPISODES_GLOB)):
        path = inside(root, found.relative_to(root))
        for row in read_table(path).to_pylist():
            nested: dict[str, dict[str, Any]] = {}
            for column, value in row.items():
                if column.startswith("stats/"):
                    feature, _, name = column.removeprefix("stats/").rpartition("/")
                    nested.setdefault(feature, {})[name] = value
            yield _arrays(path, nested)


def _arrays(path: Path, nested: Any) -> Statistics:
    try:
        return {key: {name: np.array(value, float) for name, value in each.items()} for key, each in nested.items()}
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path} has malformed statistics: {error}.") from error

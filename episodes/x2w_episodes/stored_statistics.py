"""The statistics that a dataset's metadata claims, which need not be true of its data."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from x2w_episodes.info import Info
from x2w_episodes.json_lines import read_lines
from x2w_episodes.layout import EPISODES_GLOB, STATS_PATH, V2, V2_STATS_PATH, inside
from x2w_episodes.parquet import read_table
from x2w_episodes.statistics import Statistics
from x2w_proto.errors import InputError


def read_statistics(root: Path) -> Statistics | None:
    path = inside(root, STATS_PATH)
    try:
        return _arrays(path, json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} can't be read as JSON: {error}.") from error


def read_episode_statistics(root: Path, info: Info) -> Iterator[Statistics]:
    if info.codebase_version == V2:
        if (path := inside(root, V2_STATS_PATH)).exists():
            yield from (_arrays(path, line.get("stats")) for line in read_lines(path))
        return
    for found in sorted(root.glob(EPISODES_GLOB)):
        path = inside(root, found.relative_to(root))
        for batch in read_table(path).to_batches(max_chunksize=100):
            yield from (_arrays(path, _nested(row)) for row in batch.to_pylist())


def _nested(row: dict[str, Any]) -> dict[str, dict[str, Any]]:
    nested: dict[str, dict[str, Any]] = {}
    for column, value in row.items():
        if column.startswith("stats/"):
            feature, _, name = column.removeprefix("stats/").rpartition("/")
            nested.setdefault(feature, {})[name] = value
    return nested


def _arrays(path: Path, nested: Any) -> Statistics:
    try:
        return {
            key: {name: np.array(value, int if name == "count" else float) for name, value in summary.items()}
            for key, summary in nested.items()
        }
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} has malformed statistics: {error}.") from error

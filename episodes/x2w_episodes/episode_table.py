"""`meta/episodes`: one row an episode, which says where its frames are, how it ended, and its statistics."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError

from x2w_episodes.info import Info
from x2w_episodes.layout import EPISODES_GLOB, EPISODES_PATH, inside, numbered
from x2w_episodes.parquet import read_table, to_numpy
from x2w_episodes.statistics import QUANTILES, Statistics, pool_stacked
from x2w_proto.errors import InputError
from x2w_proto.validation import describe

# Each save rewrites the last file, and each opening reads them all. This many keeps both cheap.
EPISODES_PER_FILE = 50
ABOUT = {
    "seed": pa.int64(),
    "success": pa.bool_(),
    "interrupted": pa.bool_(),
    "recorded_at": pa.string(),
    "take": pa.string(),
}
"""Our own columns. Typed, so that files agree even where one has only nulls."""

Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class VideoSpan(BaseModel):
    chunk_index: NonNegativeInt
    file_index: NonNegativeInt
    from_timestamp: Seconds
    to_timestamp: Seconds


class EpisodeRecord(BaseModel):
    episode_index: NonNegativeInt
    length: PositiveInt
    chunk_index: NonNegativeInt = Field(alias="data/chunk_index")
    file_index: NonNegativeInt = Field(alias="data/file_index")
    videos: dict[str, VideoSpan]
    seed: int | None = None
    success: bool | None = None
    interrupted: bool | None = None
    recorded_at: str | None = None
    take: str | None = None


def read_records(root: Path, info: Info) -> list[EpisodeRecord]:
    """The committed episodes, in order. A row past `total_episodes` is from a save that never finished."""
    video_columns = {
        key: {field: f"videos/{key}/{field}" for field in VideoSpan.model_fields} for key in info.video_keys().values()
    }
    columns = ["episode_index", "length", "data/chunk_index", "data/file_index", *ABOUT]
    columns += [column for fields in video_columns.values() for column in fields.values()]
    records: list[EpisodeRecord] = []
    for found in sorted(root.glob(EPISODES_GLOB)):
        path = inside(root, found.relative_to(root))
        for row in read_table(path, columns, optional=ABOUT).to_pylist():
            row["videos"] = {
                key: {field: row[column] for field, column in fields.items()} for key, fields in video_columns.items()
            }
            try:
                records.append(EpisodeRecord.model_validate(row))
            except ValidationError as error:
                raise InputError(f"{path} is malformed: {describe(error)}.") from error
    del records[info.total_episodes :]
    in_place = next((n for n, record in enumerate(records) if record.episode_index != n), len(records))
    if in_place < info.total_episodes:
        raise InputError(
            f"{root} should have {info.total_episodes} episodes, but meta/episodes lacks episode {in_place}. "
            "Its writer may have been killed, or the copy may be incomplete."
        )
    return records


def table_path(episode_index: int) -> str:
    """Where our writer keeps an episode's row."""
    return EPISODES_PATH.format(**numbered(episode_index // EPISODES_PER_FILE))


def episode_row(
    before: Info, length: int, prompts: Iterable[str], statistics: Statistics, about: Mapping[str, Any]
) -> pa.Table:
    """The row of the episode that follows those counted in `before`."""
    index = before.total_episodes
    values: dict[str, Any] = {
        "episode_index": index,
        "tasks": list(dict.fromkeys(prompts)),
        "length": length,
        "dataset_from_index": before.total_frames,
        "dataset_to_index": before.total_frames + length,
    }
    groups: dict[str, dict[str, Any]] = {"data": numbered(index), "meta/episodes": numbered(index // EPISODES_PER_FILE)}
    for key in before.video_keys().values():
        span = VideoSpan(**numbered(index), from_timestamp=0, to_timestamp=length / before.fps)
        groups[f"videos/{key}"] = span.model_dump()
    for feature, summary in statistics.items():
        groups[f"stats/{feature}"] = {name: value.tolist() for name, value in summary.items()}
    values |= {f"{group}/{name}": value for group, fields in groups.items() for name, value in fields.items()}
    outcome = {column: pa.array([about.get(column)], kind) for column, kind in ABOUT.items()}
    return pa.table({column: [value] for column, value in values.items()} | outcome)


def pooled_statistics(table: pa.Table, features: Sequence[str]) -> Statistics:
    """The statistics of all of a table's episodes together."""

    def stacked(column: pa.ChunkedArray) -> Any:
        return to_numpy(column).reshape(len(table), *np.shape(column[0].as_py()))

    names = ("mean", "std", "count", *QUANTILES)
    return {
        feature: pool_stacked({name: stacked(table[f"stats/{feature}/{name}"]) for name in names})
        for feature in features
    }

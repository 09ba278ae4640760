"""Reads LeRobot v3 datasets: ours, and those that LeRobot wrote."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from x2w_episodes import video
from x2w_episodes.episode_table import EpisodeRecord, read_records
from x2w_episodes.info import read_info
from x2w_episodes.layout import ACTION, STATE, inside
from x2w_episodes.parquet import is_list, read_table, to_numpy
from x2w_episodes.statistics import Statistics
from x2w_episodes.stored_statistics import read_episode_statistics, read_statistics
from x2w_episodes.tasks import read_tasks
from x2w_proto.arrays import Image
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import InputError


@dataclass(frozen=True)
class Clip:
    """The part of a video file that shows one episode."""

    path: Path
    camera: CameraSpec
    fps: int
    start_s: float
    end_s: float


@dataclass(frozen=True, eq=False)
class Episode:
    index: int
    state: NDArray[np.float32]
    """Frames × state values."""
    action: NDArray[np.float32]
    """Frames × action values."""
    prompts: tuple[str, ...]
    """One a frame."""
    seed: int | None
    success: bool | None
    interrupted: bool
    clips: Mapping[str, Clip] = field(repr=False)
    rows: pa.Table = field(repr=False)
    """Every column, as it is stored."""

    def __len__(self) -> int:
        return len(self.state)

    def column(self, key: str) -> NDArray[Any] | None:
        """Frames × values, as stored. None if the dataset lacks the column."""
        if key not in self.rows.column_names:
            return None
        return to_numpy(self.rows[key]).reshape(len(self), -1)

    def frames(self, camera_name: str) -> Iterator[Image]:
        """One RGB image a row, decoded as they are asked for."""
        if camera_name not in self.clips:
            raise InputError(f'The dataset has no camera "{camera_name}". It has: {", ".join(self.clips) or "none"}.')
        clip = self.clips[camera_name]
        # In a file of several episodes, reading on past a short clip would return the next episode's frames.
        available = round((clip.end_s - clip.start_s) * clip.fps)
        if available < len(self):
            raise InputError(f"{clip.path} is short: it has {available} of the episode's {len(self)} frames.")
        return video.decode(clip.path, clip.camera, clip.fps, clip.start_s, len(self))


class Dataset:
    """The episodes that were saved when it was opened. A writer may go on appending meanwhile."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.info = read_info(self.path)
        self.schema = self.info.to_schema()
        self._records = read_records(self.path, self.info)
        self._prompts = read_tasks(self.path, self.info.total_tasks)
        self._last_read: tuple[Path, pa.Table] | None = None  # LeRobot puts many episodes in one file

    def __len__(self) -> int:
        return len(self._records)

    def episode(self, index: int) -> Episode:
        if not 0 <= index < len(self):
            raise InputError(f"{self.path} has {len(self)} episodes, numbered from 0, so there is no episode {index}.")
        record = self._records[index]
        relative = self.info.data_path.format(chunk_index=record.chunk_index, file_index=record.file_index)
        path = inside(self.path, relative)
        try:
            rows = self._rows(path, record)
            state = _vectors(rows, STATE, len(self.schema.state_names))
            action = _vectors(rows, ACTION, len(self.schema.action_names))
            prompts = self._prompts_of(rows)
        except (ValueError, TypeError, pa.ArrowException) as error:
            raise InputError(f"Episode {index} in {path} is malformed: {error}.") from error
        clips = {camera.name: self._clip(record, camera) for camera in self.schema.cameras}
        return Episode(
            index, state, action, prompts, record.seed, record.success, bool(record.interrupted), clips, rows
        )

    def statistics(self) -> Statistics | None:
        """The stored statistics of the whole dataset, if it has any."""
        return read_statistics(self.path)

    def episode_statistics(self) -> Iterator[Statistics]:
        """The stored statistics of each episode, in order. Empty for an episode that has none."""
        return islice(read_episode_statistics(self.path), len(self))

    def _rows(self, path: Path, record: EpisodeRecord) -> pa.Table:
        last_read = self._last_read
        if last_read is None or last_read[0] != path:
            last_read = self._last_read = path, read_table(path)
        table = last_read[1]
        rows = table.filter(to_numpy(table["episode_index"]) == record.episode_index)
        if len(rows) != record.length:
            raise ValueError(f"it has {len(rows)} rows, and meta/episodes says {record.length}")
        if not np.array_equal(to_numpy(rows["frame_index"]), np.arange(len(rows))):
            raise ValueError("its frame_index does not count up from 0")
        return rows

    def _prompts_of(self, rows: pa.Table) -> tuple[str, ...]:
        numbers = rows["task_index"].to_pylist()
        if unknown := [number for number in set(numbers) if number not in range(len(self._prompts))]:
            raise ValueError(f"it uses task_index {unknown[0]}, and the dataset has {len(self._prompts)} prompts")
        return tuple(self._prompts[number] for number in numbers)

    def _clip(self, record: EpisodeRecord, camera: CameraSpec) -> Clip:
        assert self.info.video_path is not None, "Info refuses videos that have no path"
        key = self.info.video_keys()[camera.name]
        span = record.videos[key]
        relative = self.info.video_path.format(video_key=key, chunk_index=span.chunk_index, file_index=span.file_index)
        return Clip(inside(self.path, relative), camera, self.schema.fps, span.from_timestamp, span.to_timestamp)


def _vectors(rows: pa.Table, key: str, width: int) -> NDArray[np.float32]:
    column = rows[key]
    values = to_numpy(column).astype(np.float32)
    ragged = is_list(column.type) and len(column.combine_chunks().value_lengths().unique()) > 1
    if ragged or values.size != len(rows) * width:
        raise ValueError(f"{key} does not have {width} values in each row")
    return values.reshape(len(rows), width)

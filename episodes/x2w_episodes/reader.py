"""Reads LeRobot v2.1 and v3 datasets: ours, those that LeRobot wrote, and the released X2W corpus."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from x2w_episodes import corpus
from x2w_episodes.episode import Clip, Episode
from x2w_episodes.episode_table import EpisodeRecord, read_records
from x2w_episodes.hub import find_snapshot
from x2w_episodes.info import read_info
from x2w_episodes.layout import ACTION, STATE, fill, inside
from x2w_episodes.parquet import is_list, read_table, require_columns, to_numpy
from x2w_episodes.statistics import Statistics
from x2w_episodes.stored_statistics import read_episode_statistics, read_statistics
from x2w_episodes.tasks import read_tasks
from x2w_proto.errors import InputError

__all__ = ["Clip", "Dataset", "Episode"]


class Dataset:
    """The episodes that were saved when it was opened. A writer may go on appending meanwhile."""

    def __init__(self, path: Path | str) -> None:
        """`path` is a folder, or a hub id such as OWNER/NAME or OWNER/NAME/FOLDER."""
        self._snapshot = find_snapshot(Path(path))
        self.path = self._snapshot.root if self._snapshot else Path(path)
        self.info = read_info(self.path)
        self.schema = self.info.to_schema()
        self.records = read_records(self.path, self.info)
        self._tasks = read_tasks(self.path, self.info)
        self._last_read: tuple[Path, pa.Table] | None = None  # LeRobot puts many episodes in one file

    def __len__(self) -> int:
        return len(self.records)

    def episode(self, index: int) -> Episode:
        if not 0 <= index < len(self):
            raise InputError(f"{self.path} has {len(self)} episodes, numbered from 0, so there is no episode {index}.")
        record = self.records[index]
        path = self._file(fill(self.info.data_path, record.chunk_index, record.file_index))
        try:
            rows = self._rows(path, record)
            state, action = (_vectors(rows, key, self.info.features[key].shape[0]) for key in (STATE, ACTION))
            tasks = self._tasks_of(rows)
            segments = corpus.parse_segments((self.info.instruction_segments or {}).get(str(index), []))
        except (ValueError, TypeError, pa.ArrowException) as error:
            raise InputError(f"Episode {index} in {path} is malformed: {error}.") from error
        told = corpus.instructions(tasks, segments)
        markers = set(filter(corpus.is_marker, {*told, *tasks}))
        prompts = (task if text in markers else text for text, task in zip(told, tasks, strict=True))
        return Episode(
            index=index,
            state=state,
            action=action[:, corpus.ACTION_COLUMNS] if self.info.is_corpus else action,
            prompts=tuple("" if prompt in markers else prompt for prompt in prompts),
            seed=record.seed,
            scenario=record.scenario,
            success=record.success,
            interrupted=bool(record.interrupted),
            clips={name: self.clip(index, key) for name, key in self.info.video_keys().items()},
            rows=rows,
            tasks=tasks,
            segments=segments,
            marked=np.array([text in markers for text in told]),
        )

    def clip(self, index: int, key: str) -> Clip:
        """Of any video feature, depth too."""
        assert self.info.video_path is not None, "Info refuses videos that have no path"
        span = self.records[index].videos[key]
        path = self._file(fill(self.info.video_path, span.chunk_index, span.file_index, key))
        return Clip(path, self.info.camera(key), self.info.fps, span.from_timestamp, span.to_timestamp)

    def wordings(self) -> set[str]:
        """Every task, sub-task and marker that it names."""
        found = set(self._tasks.values())
        try:
            for stored in (self.info.instruction_segments or {}).values():
                found.update(segment["instruction"] for segment in corpus.parse_segments(stored))
        except ValueError as error:
            raise InputError(f"{self.path} is malformed: {error}.") from error
        return found

    def statistics(self) -> Statistics | None:
        """The stored statistics of the whole dataset, if it has any."""
        return read_statistics(self.path)

    def episode_statistics(self) -> Iterator[Statistics]:
        """The stored statistics of each episode, in order. Empty for an episode that has none."""
        return islice(chain(read_episode_statistics(self.path, self.info), iter(dict, None)), len(self))

    def _file(self, relative: str) -> Path:
        path = inside(self.path, relative)
        if self._snapshot and not path.exists():
            self._snapshot.fetch(path)
        return path

    def _rows(self, path: Path, record: EpisodeRecord) -> pa.Table:
        last_read = self._last_read
        if last_read is None or last_read[0] != path:
            last_read = self._last_read = path, read_table(path)
        table = last_read[1]
        require_columns(path, table, [STATE, ACTION, "episode_index", "frame_index", "task_index"])
        rows = table.filter(to_numpy(table["episode_index"]) == record.episode_index)
        if len(rows) != record.length:
            raise ValueError(f"it has {len(rows)} rows, and meta/episodes says {record.length}")
        if not np.array_equal(to_numpy(rows["frame_index"]), np.arange(len(rows))):
            raise ValueError("its frame_index does not count up from 0")
        return rows

    def _tasks_of(self, rows: pa.Table) -> tuple[str, ...]:
        numbers = to_numpy(rows["task_index"]).tolist()
        if unknown := {number for number in numbers if number not in self._tasks}:
            raise ValueError(f"it uses task_index {unknown.pop()}, which none of the {len(self._tasks)} prompts has")
        return tuple(self._tasks[number] for number in numbers)


def _vectors(rows: pa.Table, key: str, width: int) -> NDArray[np.float32]:
    column = rows[key]
    values = to_numpy(column).astype(np.float32)
    ragged = is_list(column.type) and len(column.combine_chunks().value_lengths().unique()) > 1
    if ragged or values.size != len(rows) * width:
        raise ValueError(f"{key} does not have {width} values in each row")
    return values.reshape(len(rows), width)

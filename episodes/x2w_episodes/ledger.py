"""What a writer remembers of the saved episodes, so that it can append one without reading the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from x2w_episodes import statistics
from x2w_episodes.episode_table import EPISODES_PER_FILE, episode_row, pooled_statistics, read_records, table_path
from x2w_episodes.info import Info
from x2w_episodes.layout import DATA_PATH, STATS_PATH, TASKS_PATH, inside, numbered
from x2w_episodes.parquet import encode_table, read_table
from x2w_episodes.rows import Columns, counter_columns, rows_table
from x2w_episodes.staging import Staging
from x2w_episodes.statistics import Statistics
from x2w_episodes.tasks import read_tasks, tasks_table
from x2w_proto.errors import InputError


@dataclass(frozen=True)
class Take:
    """An episode whose videos are staged, and which has no place in the dataset yet."""

    vectors: Columns
    prompts: Sequence[str]
    image_statistics: Statistics


@dataclass(frozen=True)
class Ledger:
    info: Info
    prompts: list[str]
    seeds: frozenset[int]
    statistics: Statistics | None
    last_table: pa.Table | None
    """The last file of `meta/episodes`."""

    def stage(self, staging: Staging, take: Take, seed: int | None, success: bool | None) -> "Ledger":
        """Stages the episode's rows and metadata, and returns the ledger that holds once they are committed."""
        index, length = self.info.total_episodes, len(take.prompts)
        task_numbers = {prompt: n for n, prompt in enumerate(dict.fromkeys([*self.prompts, *take.prompts]))}
        task_indices = [task_numbers[prompt] for prompt in take.prompts]
        columns = {**take.vectors, **counter_columns(index, self.info.total_frames, task_indices, self.info.fps)}
        own = {key: statistics.summarise_rows(rows) for key, rows in columns.items()} | take.image_statistics
        pooled = own if self.statistics is None else statistics.pool([self.statistics, own])
        table = episode_row(self.info, length, take.prompts, own, seed, success)
        if index % EPISODES_PER_FILE:
            table = pa.concat_tables([self.last_table, table]).combine_chunks()

        # LeRobot finds files by listing folders, so each goes in after everything that it refers to.
        if len(task_numbers) > len(self.prompts):
            staging.write(TASKS_PATH, encode_table(tasks_table(list(task_numbers))))
        staging.write(DATA_PATH.format(**numbered(index)), encode_table(rows_table(columns)))
        staging.write(table_path(index), encode_table(table))
        staging.write(STATS_PATH, statistics.to_json(pooled))

        totals = {
            "total_episodes": index + 1,
            "total_frames": self.info.total_frames + length,
            "total_tasks": len(task_numbers),
            "splits": {"train": f"0:{index + 1}"},
        }
        seeds = self.seeds if seed is None else self.seeds | {seed}
        return Ledger(self.info.model_copy(update=totals), list(task_numbers), seeds, pooled, table)


def read_ledger(root: Path, info: Info) -> Ledger:
    """Statistics come from the episodes' rows, since `meta/stats.json` may include a save that never finished."""
    seeds = frozenset(record.seed for record in read_records(root, info) if record.seed is not None)
    table, parts = None, []
    for first in range(0, info.total_episodes, EPISODES_PER_FILE):
        path = inside(root, table_path(first))
        table = read_table(path).slice(0, info.total_episodes - first)
        try:
            parts.append(pooled_statistics(table, list(info.features)))
        except (KeyError, ValueError, TypeError, IndexError) as error:
            raise InputError(f"{path} has malformed statistics: {error}.") from error
    return Ledger(info, read_tasks(root, info.total_tasks), seeds, statistics.pool(parts) if parts else None, table)

"""All that the page shows of one dataset, gathered one episode at a time."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from x2w_episodes.episode import Episode
from x2w_episodes.frame import SUBTASK, Label
from x2w_episodes.reader import Dataset
from x2w_hw.sections import MAX_SUBTASKS
from x2w_learning.reporting.activity import Activity
from x2w_learning.reporting.burden import Burden, has_labels, taken_over
from x2w_learning.reporting.clips import AROUND_TAKEOVER_S, FAILURE_S, MAX_CLIPS, Excerpt, excerpt
from x2w_learning.reporting.progress_bins import ProgressBins
from x2w_learning.reporting.success import Scores, finished_subtasks
from x2w_learning.training.stretches import row_labels, runs


@dataclass
class SubtaskFrames:
    episodes: int = 0
    frames: int = 0
    taken: int = 0
    summed_ends: float = 0.0
    """Each as a share of its episode's length."""


class Survey:
    """Its size doesn't grow with the episodes."""

    def __init__(
        self, dataset: Dataset, title: str, activity: Activity | None, reasons: Mapping[int | None, str]
    ) -> None:
        """`title` begins each clip's caption. `reasons` says why episodes failed, by their seeds."""
        self.has_labels, self.burden, self.bins = has_labels(dataset), Burden(dataset.schema.fps), ProgressBins()
        self.completed, self.unaided = Scores(), Scores()
        self.subtasks: dict[str, SubtaskFrames] = {}
        self.activity, self.votes = activity, Counter[str]()
        self.failures: list[Excerpt] = []
        self.rescues: list[Excerpt] = []
        self._title, self._reasons = title, reasons

    def add(self, episode: Episode) -> None:
        is_taken = taken_over(episode)
        self.burden.add(is_taken)
        self.bins.add(is_taken)
        self._score(episode, is_taken, self._measure_subtasks(episode, is_taken))
        if self.activity:
            for first, end in runs(is_taken):
                self.votes.update(self.activity.active_parts(episode.state[first:end], episode.action[first:end]))
        if episode.clips:
            self._keep_excerpt(episode, is_taken)

    def _measure_subtasks(self, episode: Episode, is_taken: NDArray[np.bool_]) -> dict[str, NDArray[np.intp]]:
        """Gives the rows of each. Without a column of sub-tasks, the prompts stand for them."""
        stored = episode.column(SUBTASK)
        names = np.array(episode.prompts if stored is None else [str(name or "") for name in stored[:, 0]], object)
        found = {}
        for name in filter(None, dict.fromkeys(names)):
            if name in self.subtasks or len(self.subtasks) < MAX_SUBTASKS:
                rows = found[name] = np.flatnonzero(names == name)
                subtask = self.subtasks.setdefault(name, SubtaskFrames())
                subtask.episodes += 1
                subtask.frames += len(rows)
                subtask.taken += int(is_taken[rows].sum())
                subtask.summed_ends += (int(rows[-1]) + 1) / len(episode)
        return found

    def _score(self, episode: Episode, is_taken: NDArray[np.bool_], subtasks: Mapping[str, NDArray[np.intp]]) -> None:
        if episode.success is None:
            return
        finished = finished_subtasks(sorted(subtasks, key=lambda name: subtasks[name][-1]), bool(episode.success))
        self.completed.add(episode.success, finished)
        if (row_labels(episode) != Label.DEMONSTRATION).any():
            unaided = {name: finished[name] and not is_taken[rows].any() for name, rows in subtasks.items()}
            self.unaided.add(episode.success and not is_taken.any(), unaided)

    def _keep_excerpt(self, episode: Episode, is_taken: NDArray[np.bool_]) -> None:
        fps, seed = self.burden.fps, episode.seed
        which = f"{self._title}, episode {episode.index}" + ("" if seed is None else f", seed {seed}")
        if episode.success is False:
            if len(self.failures) < MAX_CLIPS:
                reason = f": {self._reasons[seed]}" if self._reasons.get(seed) else ""
                caption = f"{which}. Failed after {len(episode) / fps:.1f} s{reason}."
                self.failures.append(excerpt(episode, is_taken, len(episode) - FAILURE_S * fps, len(episode), caption))
        elif is_taken.any() and len(self.rescues) < MAX_CLIPS:
            row, margin = int(is_taken.argmax()), AROUND_TAKEOVER_S * fps
            caption = f"{which}. Takeover at {row / fps:.1f} s."
            self.rescues.append(excerpt(episode, is_taken, row - margin, row + margin, caption))

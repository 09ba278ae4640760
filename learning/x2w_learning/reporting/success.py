"""Counts of successes, for a whole task and for each of its sub-tasks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from x2w_runtime.report import wilson_interval


def finished_subtasks(names: Sequence[str], success: bool) -> dict[str, bool]:
    """`names` are in order of time. A recording judges the whole episode, so a failure is put down to the last."""
    return {name: success or name != names[-1] for name in names}


@dataclass
class Score:
    successes: int = 0
    trials: int = 0

    def add(self, success: bool) -> None:
        self.successes += success
        self.trials += 1

    @property
    def rate(self) -> float:
        return self.successes / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.successes, self.trials)


@dataclass
class Scores:
    whole: Score = field(default_factory=Score)
    subtasks: defaultdict[str, Score] = field(default_factory=lambda: defaultdict(Score))
    """Each over the episodes that reached it."""

    def add(self, success: bool, subtasks: Mapping[str, bool]) -> None:
        self.whole.add(success)
        for name, finished in subtasks.items():
            self.subtasks[name].add(finished)

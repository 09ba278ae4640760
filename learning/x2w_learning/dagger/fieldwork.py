"""The part of a round that takes a robot, simulated or real."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from x2w_learning.dagger.history import Round, RoundFolder, Trial

Reporter = Callable[[str, int, int, str], None]
"""Takes a stage, how much of it is done, its total and a detail. With a total of 0, the detail is news to keep."""


class Fieldwork(Protocol):
    """Each method goes on from what the round already has."""

    def validate(self, number: int, this: Round, folder: RoundFolder, policy: str) -> Iterator[Trial]: ...

    def collect(self, number: int, this: Round, folder: RoundFolder, policy: str) -> None: ...

    def test(self, number: int, this: Round, episodes: int, policy: str) -> Iterator[Trial]: ...


def success_rate(trials: Sequence[Trial]) -> float:
    return sum(trial.success for trial in trials) / len(trials)


def subtask_rates(trials: Sequence[Trial], subtasks: Sequence[str]) -> list[float]:
    """Among the trials that reached each. One that none reached counts as never succeeding."""
    outcomes = ([trial.subtasks[name] for trial in trials if name in trial.subtasks] for name in subtasks)
    return [sum(each) / max(len(each), 1) for each in outcomes]

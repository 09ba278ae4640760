"""All that a run of `x2w dagger` has done, in one file that is replaced atomically. Nothing here imports torch."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from x2w_proto.atomic_file import write_atomically
from x2w_proto.errors import InputError
from x2w_proto.validation import describe

FILE = "history.json"


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Trial(Record):
    """An episode of a policy alone."""

    seed: int | None
    success: bool
    seconds: float
    failure: str = ""
    subtasks: dict[str, bool]
    """Those that it reached, and whether it finished them."""

    @classmethod
    def of(cls, result: object) -> Self:
        """From an `EpisodeResult`."""
        return cls.model_validate(result, from_attributes=True)


class Round(Record):
    """Round 0 is the base policy. Each later one corrects the best policy so far, and trains a new one."""

    allocation: dict[str, int] = {}
    """Episodes for each sub-task."""
    corrected_round: int | None = None
    """Whose policy the operator watched."""
    is_collected: bool = False
    steps: int | None = None
    is_trained: bool = False
    policy: str = ""
    """As `--ckpt` takes it, or a path from the run's folder."""
    validation: list[Trial] = []
    promoted: bool | None = None
    """None until its validation is complete."""
    test: list[Trial] = []
    """These decide nothing."""


class History(Record):
    format_version: Literal[1] = 1
    task: str
    subtasks: list[str]
    is_simulated: bool
    """If so, the operator is scripted."""
    plan: dict[str, Any]
    """The options that a resumed run must repeat."""
    rounds: list[Round]


class RoundFolder:
    def __init__(self, run: Path, number: int) -> None:
        self.path = run / f"round-{number}"
        self.corrections = self.path / "corrections"
        """A dataset of whole episodes, with and without takeovers. Round 0 has none."""
        self.sound = self.path / "sound-corrections"
        """The same without its faulty episodes, if it has any."""
        self.exported = self.path / "exported"
        """For an outside trainer."""
        self.checkpoint = self.path / "checkpoint"
        self.trials = self.path / "trials"
        """A dataset of validation episodes. In simulation it has only the first few failures, and may be absent."""

    @property
    def training_data(self) -> Path:
        return self.sound if self.sound.exists() else self.corrections


def read_history(run: Path) -> History:
    try:
        return History.model_validate_json((run / FILE).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {run / FILE}: {error.strerror}. Give a folder of `x2w dagger`.") from error
    except ValidationError as error:
        raise InputError(f"{run / FILE} is damaged, or from a newer release: {describe(error)}.") from error


def write_history(run: Path, history: History) -> None:
    write_atomically(run / FILE, history.model_dump_json(indent=1).encode() + b"\n")

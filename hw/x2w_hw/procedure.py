"""A task as its sub-tasks in order: from the profile, from a file of its own, or from a bare prompt."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from x2w_hw.profile import Profile
from x2w_hw.sections import Name, Steps, Subtask
from x2w_proto.errors import InputError
from x2w_proto.policy import require_prompt
from x2w_proto.toml_file import read_toml
from x2w_proto.validation import describe


class TaskFile(Steps):
    format_version: Literal[1] = 1
    keep_out: Name | None = None
    """The profile's task whose zones apply. The controller enforces them, and it reads only the profile."""


@dataclass(frozen=True)
class Procedure:
    name: str
    subtasks: tuple[Subtask, ...]
    profile_task: str | None
    """Whose keep-out zones apply."""

    @classmethod
    def untimed(cls, prompt: str, profile_task: str | None = None) -> Self:
        return cls("", (Subtask.model_construct(name="", prompt=prompt, time_limit_s=math.inf),), profile_task)

    @property
    def names(self) -> list[str]:
        return [subtask.name for subtask in self.subtasks]

    @property
    def time_limit_s(self) -> float:
        return sum(subtask.time_limit_s for subtask in self.subtasks)

    def only(self, name: str) -> Self:
        if name not in self.names:
            raise InputError(f'the task "{self.name}" has no sub-task "{name}". It has: {", ".join(self.names)}.')
        return replace(self, subtasks=(self.subtasks[self.names.index(name)],))

    def reworded(self, prompt: str) -> Self:
        if len(self.subtasks) > 1:
            raise InputError(f'the task "{self.name}" has a prompt for each sub-task. Choose one with --subtask.')
        return replace(self, subtasks=(self.subtasks[0].model_copy(update={"prompt": prompt}),))


def find_procedure(profile: Profile, task: str) -> Procedure:
    """`task` is one of the profile's, or a TOML file."""
    if task in profile.tasks or not task.lower().endswith(".toml"):
        procedure = Procedure(task, profile.task(task).in_order(task), task)
    else:
        procedure = _read_procedure(profile, Path(task).expanduser())
    for subtask in procedure.subtasks:
        require_prompt(subtask.prompt)
    return procedure


def choose_procedure(profile: Profile, task: str | None, subtask: str | None, prompt: str | None) -> Procedure:
    """As `--task`, `--subtask` and `--prompt` say."""
    if task is None or prompt is not None:
        require_prompt(prompt or "")
    procedure = Procedure.untimed(prompt or "") if task is None else find_procedure(profile, task)
    procedure = procedure if subtask is None else procedure.only(subtask)
    return procedure if prompt is None else procedure.reworded(prompt)


def _read_procedure(profile: Profile, path: Path) -> Procedure:
    fields = read_toml(path, "task")
    if isinstance(fields.get("keep_out"), list):
        raise InputError(
            f"{path} defines zones, but the controller reads only the profile.\n"
            f'Put them under a task in {profile.path}, and name that here: keep_out = "TASK".'
        )
    try:
        task = TaskFile.model_validate(fields)
        profile.require_starts(path.stem, task)
    except ValueError as error:
        cause = describe(error) if isinstance(error, ValidationError) else error
        raise InputError(f"the task {path} is malformed: {cause}.") from error
    # A file that is named after a task of the profile must not drop that task's zones by saying nothing.
    profile_task = task.keep_out or (path.stem if path.stem in profile.tasks else None)
    if profile_task:
        profile.task(profile_task)
    return Procedure(path.stem, task.in_order(path.stem), profile_task)

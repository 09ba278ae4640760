"""Which scenes a seed chooses among. Nothing here imports MuJoCo."""

from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from x2w_proto.errors import InputError
from x2w_proto.validation import describe

Variation = Literal["plain", "hard"]
COLLECTED_MOVED_SHARE = 0.5
"""Demonstrations of the plain fold move the cloth this often, so that a policy learns to follow it."""


@dataclass(frozen=True)
class Scenario:
    task: str
    variation: Variation = "plain"
    moved_share: float = 0.0
    """The chance that a plain fold's cloth is moved, or that laundry's base skids. A hard fold has its own mishaps."""

    @property
    def recorded(self) -> str:
        """As a dataset has it beside an episode's seed."""
        return TypeAdapter(Scenario).dump_json(self).decode()


def read_scenario(recorded: str) -> Scenario:
    try:
        return TypeAdapter(Scenario).validate_json(recorded)
    except ValidationError as error:
        raise InputError(f"the episode's scenario is malformed: {describe(error)}.") from error

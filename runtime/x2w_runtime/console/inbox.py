"""From the reports of the console's server to the readings of a device."""

import math

from pydantic import BaseModel

from x2w_hw.operator.device import Button, Motion, Reading
from x2w_hw.operator.presses import HALTS, LATE_S

PROBLEM_S = 3.0
"""How long a loss is named. A console that nobody holds has no problem."""


class Report(BaseModel, frozen=True):
    at: float
    spell: int
    """Changes whenever the controls change hands or their viewer is lost, so that a missed report hides neither."""
    heard_at: float | None = None
    """None while lost."""
    motion: Motion = Motion()
    presses: tuple[tuple[float, Button], ...] = ()
    """Each with its own time, because a report waits while the runtime is not reading."""
    problem: str = ""
    """Why the last spell ended."""


class Inbox:
    def __init__(self) -> None:
        self._latest = Report(at=0.0, spell=0)
        self._presses: list[tuple[float, Button]] = []
        self._was_live = self._owes_loss = False

    def add(self, report: Report) -> None:
        if report.spell != self._latest.spell:
            self._owes_loss = self._was_live
            self._presses = [press for press in self._presses if press[1] in HALTS]
        self._latest = report
        self._presses += report.presses

    def read(self, now: float) -> Reading:
        """Between two spells at least one reading is lost, however quickly the second followed."""
        if self._owes_loss:
            self._was_live = self._owes_loss = False
            return Reading(-math.inf, problem=self._latest.problem)
        presses = tuple(button for at, button in self._presses if now - at <= LATE_S or button in HALTS)
        latest, self._presses = self._latest, []
        self._was_live = latest.heard_at is not None
        if latest.heard_at is None:
            return Reading(-math.inf, presses=presses, problem=latest.problem if now - latest.at <= PROBLEM_S else "")
        return Reading(latest.heard_at, latest.motion, presses)

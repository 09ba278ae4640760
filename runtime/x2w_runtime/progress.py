"""How far one episode has come through its procedure, and what the operator has made of it."""

from x2w_hw.operator.device import Button
from x2w_hw.procedure import Procedure
from x2w_hw.sections import Subtask


class Progress:
    def __init__(self, procedure: Procedure) -> None:
        self.procedure = procedure
        self.index, self.seconds = 0, 0.0
        """The sub-task, and the policy's time in this attempt at it."""
        self.outcomes: dict[str, bool] = {}
        """Of the first attempt at each sub-task."""
        self.success: bool | None = None
        self.is_under_way = self.is_finished = False
        """Whether anyone has had control in this sub-task, and whether the last one is done."""
        self.ending: Button | None = None
        """Save or discard, once the operator has said so."""

    @property
    def subtask(self) -> Subtask:
        return self.procedure.subtasks[self.index]

    @property
    def is_over_time(self) -> bool:
        return self.seconds >= self.subtask.time_limit_s

    def press(self, button: Button) -> None:
        if button is Button.NEXT:
            self.advance()
        elif button is Button.RETRY:
            self.retry()
        elif button in (Button.SUCCESS, Button.FAILURE):
            self.success = button is Button.SUCCESS
        elif button in (Button.SAVE, Button.DISCARD):
            self.ending = self.ending or button

    def advance(self) -> None:
        self._end_attempt(True)
        if self.index + 1 < len(self.procedure.subtasks):
            self.index += 1
        else:
            self.is_finished, self.success = True, self.success is not False

    def advance_to(self, finished: int) -> None:
        """As a simulated task's own checks count its sub-tasks."""
        while self.index < finished and not self.is_finished:
            self.advance()

    def retry(self) -> None:
        self._end_attempt(False)
        self.is_finished, self.success = False, None if self.is_finished else self.success

    def results(self) -> dict[str, bool]:
        """For an episode that ends now. The sub-task that it ends in shares its outcome, if it has one."""
        return self.outcomes if self.success is None else {self.subtask.name: self.success} | self.outcomes

    def _end_attempt(self, success: bool) -> None:
        if self.is_under_way:
            self.outcomes.setdefault(self.subtask.name, success)
        self.seconds, self.is_under_way = 0.0, False

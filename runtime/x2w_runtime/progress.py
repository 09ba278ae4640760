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
        self.verdicts = 0
        """How often that was set. Each time holds the robot."""
        self.is_under_way = False
        """Whether anyone has had control in this attempt."""
        self.ending: Button | None = None
        """Save or discard, once the operator has said so."""

    @property
    def subtask(self) -> Subtask:
        return self.procedure.subtasks[self.index]

    @property
    def is_finished(self) -> bool:
        return self.success is not None

    @property
    def is_over_time(self) -> bool:
        return self.seconds >= self.subtask.time_limit_s

    def press(self, button: Button) -> None:
        if button is Button.NEXT:
            self.advance()
        elif button is Button.RETRY:
            self.retry()
        elif button in (Button.SUCCESS, Button.FAILURE):
            self.finish(button is Button.SUCCESS)
        elif button in (Button.SAVE, Button.DISCARD):
            self.ending = self.ending or button

    def advance(self) -> None:
        if self.is_finished or self.index + 1 == len(self.procedure.subtasks):
            self.finish(self.success is not False)
        else:
            self._end_attempt(True)
            self.index += 1

    def advance_to(self, finished: int) -> None:
        """As a simulated task's own checks count its sub-tasks."""
        while self.index < finished and not self.is_finished:
            self.advance()

    def finish(self, success: bool) -> None:
        self.success, self.verdicts, self.seconds = success, self.verdicts + 1, 0.0

    def run_out(self) -> None:
        self._end_attempt(False)

    def retry(self) -> None:
        """It also takes back an outcome."""
        self.run_out()
        self.success = None

    def results(self) -> dict[str, bool]:
        """For an episode that ends now. The sub-task that it ends in shares its outcome, if it has one."""
        return self.outcomes if self.success is None else {self.subtask.name: self.success} | self.outcomes

    def _end_attempt(self, success: bool) -> None:
        if self.is_under_way:
            self.outcomes.setdefault(self.subtask.name, success)
        self.seconds, self.is_under_way = 0.0, False

"""Which viewer has the controls, and what of each viewer's input counts."""

from collections import deque
from collections.abc import Sequence

from x2w_hw.operator.device import SILENT_AFTER_S, Button, Motion
from x2w_hw.operator.presses import HALTS
from x2w_runtime.console.inbox import Report
from x2w_runtime.console.messages import ABSENCES, Message

MAX_WAITING_PRESSES = 8


class Seat:
    """A press takes an empty seat. A claim takes it from another viewer, unless that one is in a takeover."""

    def __init__(self, hands: Sequence[str]) -> None:
        self._hands = hands
        self.viewer: object | None = None
        self.has_news = False
        self._spell, self._problem = 0, ""
        self._heard_at: float | None = None
        self._motion = Motion()
        self._presses: deque[tuple[float, Button]] = deque(maxlen=MAX_WAITING_PRESSES)

    def hear(self, viewer: object, message: Message, now: float, in_takeover: bool) -> str:
        """Returns why a press or a claim did nothing.

        A stop or a hold counts from anyone, at any age. Beyond that, a message proves only that its page was alive
        when its stamp was given, however late it arrives.
        """
        guarded = [button for button in message.presses if button not in HALTS]
        refusal = self._refusal(viewer, message, now, in_takeover)
        if not refusal and (guarded or message.claim) and viewer is not self.viewer:
            self._end_spell("another viewer took the controls")
            self.viewer = viewer
        if viewer is self.viewer and message.away:
            self._end_spell(ABSENCES[message.away])
        elif viewer is self.viewer and not refusal:
            self._heard_at, self._motion, self.has_news = message.stamp, message.motion(self._hands), True
        for button in message.presses:
            if button in HALTS or not refusal:
                self._presses.append((now, button))
                self.has_news = True
        return refusal if guarded or message.claim else ""

    def leave(self, viewer: object) -> None:
        if viewer is self.viewer:
            self._end_spell("its page was closed, or its connection broke")
            self.viewer = None

    def report(self, now: float) -> Report:
        presses, self.has_news = tuple(self._presses), False
        self._presses.clear()
        return Report(
            at=now,
            spell=self._spell,
            heard_at=self._heard_at,
            motion=self._motion,
            presses=presses,
            problem=self._problem,
        )

    def _refusal(self, viewer: object, message: Message, now: float, in_takeover: bool) -> str:
        if now - message.stamp > SILENT_AFTER_S:
            return "it came too late. Press again"
        if message.away:
            return ABSENCES[message.away]
        if self.viewer is None or self.viewer is viewer:
            return ""
        if in_takeover and self._heard_at is not None and now - self._heard_at <= SILENT_AFTER_S:
            return "another viewer has taken over. You can stop or hold"
        return "" if message.claim else "another viewer has the controls. Take them first"

    def _end_spell(self, problem: str) -> None:
        if self._heard_at is not None:
            self._spell, self._problem, self.has_news = self._spell + 1, problem, True
            self._heard_at, self._motion = None, Motion()
            self._presses = deque((each for each in self._presses if each[1] in HALTS), MAX_WAITING_PRESSES)

"""How much one viewer may send, and is sent. Nothing queues for one that does not answer."""

from x2w_proto.errors import InputError
from x2w_runtime.console.messages import Message

MAX_MESSAGES_PER_S = 250
"""Also the longest burst. A headset sends about 120."""
UNANSWERED_S = 0.5
"""The span of stamps that may be on their way."""


class Pace:
    def __init__(self, now: float) -> None:
        self._stamped = self._answered = self._counted_at = now
        self._pictures_sent = self._pictures_drawn = 0
        self._allowance = float(MAX_MESSAGES_PER_S)

    @property
    def wants_state(self) -> bool:
        return self._stamped - self._answered < UNANSWERED_S

    @property
    def wants_pictures(self) -> bool:
        return self.wants_state and self._pictures_drawn == self._pictures_sent

    def stamp(self, now: float) -> float:
        self._stamped = now
        return now

    def count_pictures(self) -> None:
        self._pictures_sent += 1

    def hear(self, message: Message, now: float) -> None:
        earned, self._counted_at = (now - self._counted_at) * MAX_MESSAGES_PER_S, now
        self._allowance = min(self._allowance + earned, MAX_MESSAGES_PER_S) - 1
        if self._allowance < 0:
            raise InputError(f"more than {MAX_MESSAGES_PER_S} messages a second")
        if message.stamp > self._stamped or message.pictures > self._pictures_sent:
            raise InputError("it answers something that was not sent")
        self._answered, self._pictures_drawn = max(self._answered, message.stamp), message.pictures

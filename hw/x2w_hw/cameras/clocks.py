"""Brings other clocks' stamps onto the monotonic clock. Where a stamp can be read in two ways, the older one counts."""

import math
import time
from collections.abc import Callable

STEP_S = 0.001
"""A smaller change of the wall clock against the monotonic one is noise in reading them."""
AHEAD_S = 0.02
"""How far a clock that is kept in step with ours may run ahead."""
DRIFT = 2e-4
"""Seconds a second between two free-running crystals, with room to spare."""
LEARN_S = 0.2


class WallClock:
    """For stamps on this computer's wall clock, which may step while a frame is on its way.

    Frames come in order, so a frame was captured after the one before it and not after now. Each offset that the wall
    clock has had since then gives one reading of the stamp, and those bounds rule out the wrong ones.
    """

    def __init__(self, monotonic: Callable[[], float] = time.monotonic, wall: Callable[[], float] = time.time) -> None:
        self._monotonic, self._wall = monotonic, wall
        self._offset, self._last = monotonic() - wall(), -math.inf
        self._former: list[tuple[float, float]] = []
        """Earlier offsets, each with a time by which it had ended."""

    def captured_at(self, stamp_s: float) -> float:
        # In this order, a pause between the two readings makes the frame seem older.
        now = self._monotonic()
        offset = now - self._wall()
        if abs(offset - self._offset) > STEP_S:
            self._former.append((self._offset, now))
        self._offset = offset
        readings = [
            stamp_s + each
            for each, until in (*self._former, (offset, now + AHEAD_S))
            if self._last < stamp_s + each <= until
        ]
        if not readings:
            return stamp_s + offset
        self._last = min(readings)
        self._former = [(each, until) for each, until in self._former if until > self._last]
        return self._last


class OwnClock:
    """For stamps on a clock that nobody keeps in step with ours.

    The quickest frame so far counts as having taken no time, so every delay beyond that one shows as age.
    """

    def __init__(self, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._monotonic = monotonic
        self._stamp_s, self._offset, self._seen_at, self._known_at = math.inf, math.inf, 0.0, 0.0

    def captured_at(self, stamp_s: float) -> float | None:
        """None while the clock is being learnt: at first, and after it has gone back. One frame may be a late one."""
        now = self._monotonic()
        if stamp_s < self._stamp_s:
            self._offset, self._known_at = math.inf, now + LEARN_S
        self._offset = min(self._offset + DRIFT * (now - self._seen_at), now - stamp_s)
        self._stamp_s, self._seen_at = stamp_s, now
        return stamp_s + self._offset if now >= self._known_at else None

"""Notices a camera that runs at another rate than the profile's."""

import math

from x2w_hw.cameras.frames import STALE_S

WINDOW_S = 2.0
TOLERANCE = 0.15
"""25 Hz for 30 is named. A few lost frames are not."""


class RateCheck:
    def __init__(self, rate_hz: int) -> None:
        self._rate_hz, self._began_at, self._last_at, self._count = rate_hz, -math.inf, -math.inf, 0
        self.problem = ""

    def add(self, captured_at: float) -> None:
        self._count += 1
        if captured_at - self._last_at > STALE_S:  # an outage has its own message, and says nothing of the rate
            self._began_at, self._count = captured_at, 0
        elif (span_s := captured_at - self._began_at) >= WINDOW_S:
            self.problem = self._judge(self._count / span_s)
            self._began_at, self._count = captured_at, 0
        self._last_at = captured_at

    def _judge(self, rate_hz: float) -> str:
        if abs(rate_hz / self._rate_hz - 1) <= TOLERANCE:
            return ""
        causes = ", or look for dim light, a full link or a busy processor" if rate_hz < self._rate_hz else ""
        return (
            f"it delivers {rate_hz:.0f} frames a second, but the profile says {self._rate_hz}. Set `rate_hz`{causes}."
        )

"""Stamps for ROS 2 headers, which count from 1970, made from times on the monotonic clock."""

import time

NS = 1_000_000_000
STEP_NS = NS // 10
"""The two clocks are slewed together, so they part only when the time is set. Less is a delay between two readings."""


class WallClock:
    def __init__(self) -> None:
        self._offset_ns = self._last_ns = 0

    def stamp(self, monotonic_s: float) -> tuple[int, int]:
        """Seconds and nanoseconds. Each is later than the last, since drives may drop a command that is not."""
        self._last_ns = max(round(monotonic_s * NS) + self._offset(), self._last_ns + 1)
        return divmod(self._last_ns, NS)

    def monotonic_s(self, seconds: int, nanoseconds: int) -> float:
        return (seconds * NS + nanoseconds - self._offset()) / NS

    def _offset(self) -> int:
        offset_ns = time.time_ns() - time.monotonic_ns()
        if abs(offset_ns - self._offset_ns) > STEP_NS:
            self._offset_ns = offset_ns
        return self._offset_ns

"""Pacing for the real-time shells. The cores take the time as an argument and never read a clock."""

import ctypes
import math
import time

TIMER_ABSTIME = 1


class _Timespec(ctypes.Structure):
    _fields_ = (("seconds", ctypes.c_long), ("nanoseconds", ctypes.c_long))


class Metronome:
    """Wakes on whole multiples of a period of the monotonic clock, so that lateness never adds up."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._sleep_until = ctypes.CDLL(None).clock_nanosleep
        self._deadline = _Timespec()
        self._deadline_pointer = ctypes.byref(self._deadline)
        self.beat = math.floor(time.monotonic() * rate_hz)

    def wait(self) -> float:
        """Sleep until the next beat and return its time. Beats that are over are skipped, never made up in a burst."""
        self.beat += 1
        self._deadline.seconds, self._deadline.nanoseconds = divmod(self.beat * 10**9 // self._rate_hz, 10**9)
        while self._sleep_until(time.CLOCK_MONOTONIC, TIMER_ABSTIME, self._deadline_pointer, None):
            pass  # a signal cut the sleep short
        self.beat = max(self.beat, math.floor(time.monotonic() * self._rate_hz))
        return self.beat / self._rate_hz

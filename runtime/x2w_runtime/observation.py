"""Pairs the cameras' newest frames with the state that was measured when they were captured."""

from collections import deque
from itertools import pairwise

from x2w_proto.arrays import Array

KEPT_MEASUREMENTS = 1000  # enough for the oldest usable frame, even at 1 kHz


class MeasurementHistory:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, Array]] = deque(maxlen=KEPT_MEASUREMENTS)

    def add(self, stamp: float, measured: Array) -> None:
        if not self._samples or stamp > self._samples[-1][0]:
            self._samples.append((stamp, measured.copy()))

    def at(self, time_s: float) -> Array:
        """Interpolated between its neighbours. Outside the history it is the nearest end."""
        for (later_at, later), (earlier_at, earlier) in pairwise(reversed(self._samples)):
            if earlier_at <= time_s:
                return earlier + (later - earlier) * min((time_s - earlier_at) / (later_at - earlier_at), 1.0)
        return self._samples[0][1]

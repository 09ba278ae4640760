"""The ticks in memory, which the controller writes and the scribe's process reads."""

import mmap
import os

import numpy as np

from x2w_proto.arrays import Array
from x2w_proto.rates import CONTROL_HZ

KEPT_S, SLACK_S = 30, 6
"""The slack covers the braking after a stop, and the time that a copy takes."""
SECONDS = KEPT_S + SLACK_S


class Ring:
    """A row for each tick, and a snapshot of the controller before each second's first tick."""

    def __init__(self, descriptor: int, tick_width: int, snapshot_width: int) -> None:
        sizes = np.cumsum([1, SECONDS * CONTROL_HZ * tick_width, SECONDS * snapshot_width])
        os.ftruncate(descriptor, 8 * int(sizes[-1]))
        memory = mmap.mmap(descriptor, 0, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        self.written, ticks, snapshots = np.split(np.frombuffer(memory), sizes[:-1])
        """How many ticks there have been, as an array of one."""
        self.ticks, self.snapshots = ticks.reshape(-1, tick_width), snapshots.reshape(-1, snapshot_width)

    def copy(self, until_at_least: int) -> tuple[Array, Array]:
        """A snapshot and the ticks from there until now, beginning 30 s or more before that tick."""
        first_second, end = max(until_at_least // CONTROL_HZ - KEPT_S, 0), int(self.written[0])
        ticks = self.ticks.take(np.arange(first_second * CONTROL_HZ, end), axis=0, mode="wrap")
        snapshots = self.snapshots.copy()
        # What the controller has overwritten meanwhile is left out.
        intact_second = max(first_second, (int(self.written[0]) + 1) // CONTROL_HZ + 1 - SECONDS)
        return snapshots[intact_second % SECONDS], ticks[(intact_second - first_second) * CONTROL_HZ :]

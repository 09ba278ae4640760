"""Messages between the processes of one robot.

Each is one float64 buffer, allocated once, that goes on a socket as it is and that compiled code reads in place.
Columns are the joints in action order, then the wheels. Times are seconds on the robot's monotonic clock.
"""

import math
from enum import IntEnum

import numpy as np

from x2w_proto.arrays import Array
from x2w_proto.rates import PREVIEW_ROWS

POSITION, VELOCITY, EFFORT, STIFFNESS, DAMPING = range(5)
"""The rows of `DriveCommand.values`. `DriveState.values` has the first three."""

TARGET_ROWS = 2 + PREVIEW_ROWS
TICKS_PER_STATUS = 5


class Mode(IntEnum):
    DISARMED = 0
    HOLDING = 1
    RUNNING = 2
    STOPPED = 3


class Scalar:
    """A named slot at the head of a message."""

    def __init__(self, index: int) -> None:
        self._index = index

    def __get__(self, message: "Message", owner: type) -> float:
        return message.buffer.item(self._index)

    def __set__(self, message: "Message", value: float) -> None:
        message.buffer[self._index] = value


class Message:
    stamp = Scalar(0)
    """Minus infinity until the first message arrives, which makes an absent one infinitely old."""

    def __init__(self, scalars: int, *shapes: tuple[int, ...]) -> None:
        ends = np.cumsum([scalars, *(math.prod(shape) for shape in shapes)])
        self.buffer: Array = np.zeros(ends[-1])
        self._arrays = [
            part.reshape(shape) for part, shape in zip(np.split(self.buffer, ends[:-1])[1:], shapes, strict=True)
        ]
        self.stamp = -math.inf


class DriveState(Message):
    """Drives to controller: what was measured at `stamp`."""

    def __init__(self, drives: int) -> None:
        super().__init__(1, (3, drives))
        (self.values,) = self._arrays


class DriveCommand(Message):
    """Controller to drives: effort + stiffness × position error + damping × velocity error."""

    def __init__(self, drives: int) -> None:
        super().__init__(1, (5, drives))
        (self.values,) = self._arrays


class Targets(Message):
    """Runtime to controller: the actions of the previous tick, of the tick at `stamp`, and of the preview."""

    period_s = Scalar(1)

    def __init__(self, drives: int) -> None:
        super().__init__(2, (TARGET_ROWS, drives))
        (self.rows,) = self._arrays


class ControllerStatus(Message):
    """Controller to runtime: the measurement at `stamp`, the commanded action, and the loop's health."""

    mode = Scalar(1)
    sent_at = Scalar(2)
    ticks = Scalar(3)
    overruns = Scalar(4)
    """Ticks that ended after the next deadline, or were skipped."""

    def __init__(self, drives: int) -> None:
        super().__init__(5, (3, drives), (drives,), (TICKS_PER_STATUS,))
        self.measured, self.commanded, self.tick_us = self._arrays

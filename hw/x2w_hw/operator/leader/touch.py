"""Whether a hand is on the grips, from the lines of I3L's touch board: an MPR121 behind an ESP32, at 200 Hz.

`T<mask>` is its normal line, and `E<code>` an error. After it is sent `C`, its line is `C<filtered>,<baseline>,<mask>`,
which this reads: the firmware's own thresholds are fixed, and the mask alone hides a sensor that has stopped.
"""

import math
import re
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from x2w_hw.operator.device import SILENT_AFTER_S
from x2w_hw.sections import Section

SAMPLE = re.compile(rb"C(\d{1,5}),(\d{1,5}),([0-9A-F]{3})")
NORMAL = re.compile(rb"T[0-9A-F]{3}")
ERRORS = {b"E01": "the touch board finds no sensor", b"E02": "the touch board cannot talk to its sensor"}
FULL_SCALE = 1023
UNPROVEN = "the touch board has restarted, and would miss a hand that was on it. Let go of the grips, then touch one."
SILENT = "the touch board sends no readings. Check its cable, and that `touch_port` is its port."


class Thresholds(Section):
    """How far a hand lowers the reading below its baseline, in counts."""

    touch: Annotated[int, Field(ge=1, le=FULL_SCALE)]
    release: Annotated[int, Field(ge=1)]

    @model_validator(mode="after")
    def _release_is_lower(self) -> Self:
        if self.release > self.touch:
            raise ValueError(f"release, {self.release}, is above touch, {self.touch}")
        return self


class Sample(NamedTuple):
    filtered: int
    baseline: int
    mask: int


def parse_line(line: bytes) -> Sample | str | None:
    """A sample, or a fault of the sensor. None for any other line."""
    if not (found := SAMPLE.fullmatch(line)):
        return f"{ERRORS[line]}. Check the wires between them." if line in ERRORS else None
    sample = Sample(int(found[1]), int(found[2]), int(found[3], 16))
    # A sensor that lost its power reads 0, and a failed read gives all ones. Either would pass for no touch.
    if not (0 < sample.filtered <= FULL_SCALE and 0 < sample.baseline <= FULL_SCALE):
        return f"the touch sensor reads {sample.filtered} on a baseline of {sample.baseline}. Replug the touch board."
    return sample


class TouchSense:
    """Only a sound sample changes `touched`."""

    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds, self._baseline = thresholds, 0
        self._fault, self._is_proven, self._sampled_at = "", True, -math.inf
        self.touched = False

    def hear(self, line: bytes, now: float) -> None:
        heard = parse_line(line)
        if isinstance(heard, Sample):
            self._take(heard, now)
        elif heard or NORMAL.fullmatch(line):
            self.restart(heard or "")

    def restart(self, fault: str) -> None:
        """The sensor takes a new baseline, with any hand in it. Only a new touch shows that it can see one."""
        self._fault, self._baseline = fault, 0
        self._is_proven = self._sampled_at == -math.inf  # before the first sample, nobody has control to lose

    def heard_at(self) -> float:
        return self._sampled_at if self._is_proven and not self._fault else -math.inf

    def problem(self, now: float) -> str:
        if self._fault:
            return self._fault
        if now - self._sampled_at > SILENT_AFTER_S:
            return SILENT
        return "" if self._is_proven else UNPROVEN

    def _take(self, sample: Sample, now: float) -> None:
        is_held = self.touched and self._is_proven
        # The sensor's baseline creeps towards a hand that is too light for the firmware's threshold. Ours waits.
        if not is_held:
            self._baseline = sample.baseline
        threshold = self._thresholds.release if is_held else self._thresholds.touch
        is_felt = bool(sample.mask) or self._baseline - sample.filtered >= threshold
        self._fault, self._sampled_at, self._is_proven = "", now, self._is_proven or is_felt
        if self._is_proven:
            self.touched = is_felt

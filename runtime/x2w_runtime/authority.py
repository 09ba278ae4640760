"""Who commands the whole body. It knows nothing of motion.

HOLD ─ go ─► POLICY ─ touch, or take over ─► OPERATOR ─ let go, or release; 0.3 s ─► POLICY
HOLD ─ take over, or go with a hand on the grip ─► OPERATOR ─ its device goes silent ─► HOLD
any ─ hold, or a fault ─► HOLD            any ─ stop ─► STOP ─ clear ─► HOLD
"""

import math
from collections.abc import Mapping
from enum import StrEnum

from x2w_hw.operator.device import SILENT_AFTER_S, Button, Reading
from x2w_proto.operator_socket import EXPIRY_S
from x2w_proto.rates import RELEASE_DELAY_S

READY_S = 10.0
"""With no policy, a go waits this long for a touch. A brush against a grip minutes later must move nothing."""
ROUNDING_S = 1e-4


class Holder(StrEnum):
    POLICY = "policy"
    OPERATOR = "operator"
    HOLD = "hold"
    STOP = "stop"


def why_lost(now: float, device: str, reading: Reading) -> str:
    if now - reading.heard_at <= SILENT_AFTER_S:
        return ""
    return f"the {device} went silent: {reading.problem}".removesuffix(": ")


class Authority:
    def __init__(self, *, has_policy: bool) -> None:
        self.has_policy = has_policy
        self.holder, self.cause = Holder.HOLD, ""
        self.device = ""
        """The operator's, while that is the holder."""
        self._by_touch, self._release_at, self._ready_until = False, math.inf, math.inf
        self._claimant, self._claimed_at = "", -math.inf

    @property
    def is_releasing(self) -> bool:
        return self._release_at < math.inf

    @property
    def is_ready(self) -> bool:
        """With no policy, the robot stands, and a touch would take it over."""
        return self._ready_until < math.inf

    def halt(self, holder: Holder, cause: str) -> None:
        """The controller has stopped following, or is about to."""
        self._give(holder, cause)
        self._claimed_at = -math.inf

    def press(self, now: float, device: str, button: Button) -> str:
        """Take over or release. Returns why not."""
        if self.holder is Holder.STOP:
            return "a stop is latched. Deal with its cause, then clear it"
        if self.device not in ("", device) and not (self.is_releasing and button is Button.TAKE_OVER):
            return f"the {self.device} has control"
        if button is Button.RELEASE:
            if self.holder is not Holder.OPERATOR:
                return "nobody has taken over"
            self._release_at = min(self._release_at, now + RELEASE_DELAY_S)
            self._by_touch = False
        elif self.device == device:
            self._by_touch, self._release_at = False, math.inf
        elif now > self._claimed_at:
            self._claimant, self._claimed_at = device, now
        return ""

    def step(self, now: float, readings: Mapping[str, Reading], *, is_still: bool, may_start_policy: bool) -> str:
        """Only while the controller follows commands. Returns why it must hold, if it must.

        A release also waits until the operator's motion `is_still`.
        """
        if self.holder is not Holder.OPERATOR or self.is_releasing:
            self._admit(now, readings)
        if self.holder is Holder.OPERATOR:
            return self._attend(now, readings[self.device], is_still)
        if self.holder is not Holder.POLICY and not self.is_ready:
            if not may_start_policy:
                return "the takeover that said go has lapsed"
            self._hand_back(now, "the operator said go")
        return f"nobody took over for {READY_S:g} s" if now > self._ready_until else ""

    def _admit(self, now: float, readings: Mapping[str, Reading]) -> None:
        touched = [name for name, reading in readings.items() if reading.touched and not why_lost(now, name, reading)]
        if now - self._claimed_at < EXPIRY_S:
            self._give(Holder.OPERATOR, f"the {self._claimant} took over", self._claimant)
            self._by_touch, self._claimed_at = False, -math.inf
        elif touched:
            self._give(Holder.OPERATOR, f"the {touched[0]} was touched", touched[0])
            self._by_touch = True

    def _attend(self, now: float, reading: Reading, is_still: bool) -> str:
        if lost := why_lost(now, self.device, reading):
            return lost
        if self._by_touch and not reading.touched:
            self._release_at = min(self._release_at, now + RELEASE_DELAY_S)
        # The delay is longer than a silence may last, so a device that died as it let go is found lost first.
        if now >= self._release_at - ROUNDING_S and is_still:
            self._hand_back(now, f"the {self.device} released")
        return ""

    def _hand_back(self, now: float, cause: str) -> None:
        self._give(Holder.POLICY if self.has_policy else Holder.HOLD, cause)
        if not self.has_policy:
            self._ready_until = now + READY_S

    def _give(self, holder: Holder, cause: str, device: str = "") -> None:
        self.holder, self.cause, self.device = holder, cause, device
        self._release_at = self._ready_until = math.inf

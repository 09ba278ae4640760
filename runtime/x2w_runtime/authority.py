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

CLAIM_S = EXPIRY_S + 0.5
"""A takeover from a hold says go, and must outlast that go, which would otherwise start the policy."""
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
        self._by_touch, self._release_at = False, math.inf
        self._claimant, self._claimed_at = "", -math.inf

    @property
    def is_releasing(self) -> bool:
        return self._release_at < math.inf

    def halt(self, holder: Holder, cause: str) -> None:
        """The controller has stopped following, or is about to."""
        self._give(holder, cause)
        if holder is Holder.STOP:
            self._claimed_at = -math.inf

    def press(self, now: float, device: str, button: Button) -> str:
        """Take over or release. Returns why not."""
        if self.holder is Holder.STOP:
            return "a stop is latched. Deal with its cause, then clear it"
        if self.device not in ("", device):
            return f"the {self.device} has control"
        if button is Button.RELEASE:
            if self.holder is not Holder.OPERATOR:
                return "nobody has taken over"
            self._release_at = min(self._release_at, now + RELEASE_DELAY_S)
            self._by_touch = False
        elif self.holder is Holder.OPERATOR:
            self._by_touch, self._release_at = False, math.inf
        else:
            self._claimant, self._claimed_at = device, now
        return ""

    def step(self, now: float, readings: Mapping[str, Reading], *, is_still: bool) -> str:
        """Only while the controller follows commands. Returns why it must hold, if it must.

        A release also waits until the operator's motion `is_still`.
        """
        if self.holder is Holder.OPERATOR:
            return self._attend(now, readings[self.device], is_still)
        touched = [name for name, reading in readings.items() if reading.touched and not why_lost(now, name, reading)]
        is_claimed = now - self._claimed_at < CLAIM_S
        if is_claimed or touched:
            device = self._claimant if is_claimed else touched[0]
            self._give(Holder.OPERATOR, f"the {device} {'took over' if is_claimed else 'was touched'}", device)
            self._by_touch, self._claimed_at = not is_claimed, -math.inf
            return self._attend(now, readings[device], is_still)
        if self.holder is not Holder.POLICY:
            self._hand_back("the operator said go")
        return ""

    def _attend(self, now: float, reading: Reading, is_still: bool) -> str:
        if lost := why_lost(now, self.device, reading):
            return lost
        if reading.touched:
            self._by_touch, self._release_at = self._by_touch or self.is_releasing, math.inf
        elif self._by_touch:
            self._release_at = min(self._release_at, now + RELEASE_DELAY_S)
        # The delay is longer than a silence may last, so a device that died as it let go is found lost first.
        if now >= self._release_at - ROUNDING_S and is_still:
            self._hand_back(f"the {self.device} released")
        return ""

    def _hand_back(self, cause: str) -> None:
        if self.has_policy:
            self._give(Holder.POLICY, cause)
        else:
            self._give(Holder.HOLD, "nobody has taken over")

    def _give(self, holder: Holder, cause: str, device: str = "") -> None:
        self.holder, self.cause, self.device, self._release_at = holder, cause, device, math.inf

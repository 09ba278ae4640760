"""From the rates of a part's axes to a motion."""

from collections.abc import Mapping, Sequence

from x2w_hw.operator.device import HAND_AXES, Motion
from x2w_hw.operator.keys import GRIP

HANDS_OF = {"left hand": slice(0, 1), "right hand": slice(-1, None), "both hands": slice(None)}
"""Among the profile's hands."""


def jog(part: str, rates: Mapping[str, float], hands: Sequence[str]) -> Motion:
    """It names only what moves, so that rest equals `Motion()`."""
    rates = {axis: rate for axis, rate in rates.items() if axis and rate}
    if part not in HANDS_OF:
        return Motion(rates=rates)
    chosen, twist = hands[HANDS_OF[part]], tuple(rates.get(axis, 0.0) for axis in HAND_AXES)
    return Motion(
        hand_rates=dict.fromkeys(chosen, twist) if any(twist) else {},
        grip_rates=dict.fromkeys(chosen, rates[GRIP]) if GRIP in rates else {},
    )

"""How chunks are executed. `docs/results.md` says how the defaults were chosen."""

from dataclasses import dataclass
from typing import get_args

from x2w_proto.errors import InputError
from x2w_proto.rates import MIN_SPEED
from x2w_runtime.delay import DelayRule
from x2w_runtime.strategies import STRATEGIES, Strategy

MAX_RAMP_S = 10


@dataclass(frozen=True)
class Settings:
    strategy: Strategy = STRATEGIES["ensemble"]
    delay_rule: DelayRule = "quantile"
    speed: float = 1.0
    """Below 1 is slow motion."""
    ramp_s: float = 0.3
    """From standstill, the plan takes over in this time."""

    def __post_init__(self) -> None:
        if not MIN_SPEED <= self.speed <= 1:
            raise InputError(f"the speed must be from {MIN_SPEED} to 1, but is {self.speed}.")
        if not 0 <= self.ramp_s <= MAX_RAMP_S:
            raise InputError(f"the ramp must take from 0 to {MAX_RAMP_S} s, but takes {self.ramp_s}.")
        if self.delay_rule not in get_args(DelayRule):
            raise InputError(f'the delay rule is "mean" or "quantile", not "{self.delay_rule}".')

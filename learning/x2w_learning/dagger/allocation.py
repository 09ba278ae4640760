"""XR-2's split of a budget of corrections over sub-tasks: the weaker a sub-task, the more it gets."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

from x2w_proto.errors import InputError

FLOOR = 0.05
EPSILON = 0.05
ALPHA = 1.0


def weights(
    successes: Sequence[float], floor: float = FLOOR, epsilon: float = EPSILON, alpha: float = ALPHA
) -> list[float]:
    """w_i = floor + (1 − N·floor) · (1 − s_i + ε)^α / Σ_j (1 − s_j + ε)^α, for N success rates s."""  # noqa: RUF002
    count = len(successes)
    if not count:
        raise InputError("there is no success rate. Give one for each sub-task, such as 0.9,0.4.")
    for success in successes:
        if not 0 <= success <= 1:
            raise InputError(f"the success rate {success} is not from 0 to 1. Write 0.9 or 90%.")
    for name, value in {"floor": floor, "epsilon": epsilon, "alpha": alpha}.items():
        if not 0 <= value < math.inf:
            raise InputError(f"{name} is {value}, but must be a finite number, 0 or more.")
    if count * floor > 1:
        raise InputError(
            f"a floor of {floor} is too high for {count} sub-tasks: together they would get {count * floor:g} "
            f"of the budget. Give a --floor of at most 1/{count}."
        )
    demands = [1 - success + epsilon for success in successes]
    # Relative to the greatest, so that a steep alpha can't overflow, or underflow to 0/0.
    greatest = max(demands)
    powers = [(demand / greatest) ** alpha if greatest else 1.0 for demand in demands]
    total = math.fsum(powers)
    return [floor + (1 - count * floor) * power / total for power in powers]


def episodes(weights: Sequence[float], budget: int) -> list[int]:
    """Whole numbers that add up to the budget. The largest remainders round up, and of equal ones the first."""
    if budget < 0:
        raise InputError(f"the budget is {budget} episodes, but must be 0 or more.")
    if not any(weights) or not all(0 <= weight < math.inf for weight in weights):
        raise InputError(f"the weights {list(weights)} must be finite, 0 or more, and not all 0.")
    exact = [Fraction(weight) for weight in weights]  # floats would lose episodes of a large budget
    total = sum(exact)
    quotas = [budget * weight / total for weight in exact]
    counts = [math.floor(quota) for quota in quotas]
    by_remainder = sorted(range(len(counts)), key=lambda index: counts[index] - quotas[index])
    for index in by_remainder[: budget - sum(counts)]:
        counts[index] += 1
    return counts


def parse_rates(text: str) -> list[float]:
    """From "0.9,0.4", "0.9 0.4", "[0.9, 0.4]" or "90%, 40%"."""
    rates = []
    for word in re.split(r"\s*,\s*|\s+(?![\s%])", text.strip().strip("[]").strip().removesuffix(",").strip()):
        try:
            rates.append(float(word.removesuffix("%")) / (100 if word.endswith("%") else 1))
        except ValueError:
            raise InputError(
                f"{word!r} in --success is not a number. Give a rate for each sub-task, such as 0.9,0.4 or 90%,40%."
            ) from None
    return rates

"""Trials on a real robot, of one policy or of two in a blind and random order."""

import math
import random
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from x2w_runtime.report import EpisodeResult, episode_report


def blind_order(candidates: int, rounds: int, shuffler: random.Random) -> list[int]:
    """Every candidate once in each round, so that a drift in the set-up or the operator meets them alike."""
    return [each for _ in range(rounds) for each in shuffler.sample(range(candidates), candidates)]


def unaided(result: EpisodeResult, helped_in: Collection[str]) -> EpisodeResult:
    """A sub-task in which the operator took over has failed, and so has its trial, however that ended."""
    if not helped_in:
        return result
    subtasks = {**result.subtasks, **dict.fromkeys(helped_in, False)}
    return replace(result, success=False, failure="the operator took over", subtasks=subtasks)


def sign_test(first: Sequence[bool], second: Sequence[bool]) -> float:
    """The chance of a lead this large between equal policies: exact and two-sided, from the pairs that differ."""
    wins = [mine for mine, other in zip(first, second, strict=False) if mine != other]
    fewer = min(sum(wins), len(wins) - sum(wins))
    return min(1.0, 2 * sum(math.comb(len(wins), count) for count in range(fewer + 1)) / 2 ** len(wins))


def trials_report(names: Sequence[str], trials: Sequence[tuple[int, EpisodeResult | None]]) -> dict[str, Any]:
    """`trials` has each candidate's place in `names`, in the order run, and None for a trial that was discarded."""
    kept = [[result for each, result in trials if each == place and result] for place in range(len(names))]
    candidates = [
        episode_report(results) | {"policy": name, "discarded": sum(trial == (place, None) for trial in trials)}
        for place, (name, results) in enumerate(zip(names, kept, strict=True))
    ]
    if len(names) == 1:
        return candidates[0]
    first, second = ([bool(result.success) for result in results] for results in kept)
    order = [each for each, result in trials if result]
    shared = {"format_version": candidates[0]["format_version"], "order": order, "p_value": sign_test(first, second)}
    return shared | {"candidates": candidates}

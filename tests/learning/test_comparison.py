import random

import pytest

from x2w_learning.comparison import blind_order, sign_test, trials_report, unaided
from x2w_runtime.report import EpisodeResult


def result(success):
    return EpisodeResult(None, success, 1.0, None, ())


def test_each_pair_has_both_policies_in_either_order():
    order = blind_order(2, 50, random.Random(0))
    assert set(zip(order[::2], order[1::2], strict=True)) == {(0, 1), (1, 0)}


@pytest.mark.parametrize(("wins", "losses", "chance"), [(0, 0, 1), (6, 0, 2 / 64), (2, 8, 112 / 1024), (3, 3, 1)])
def test_sign_test_counts_only_the_pairs_that_differ(wins, losses, chance):
    assert sign_test([True] * wins + [False] * losses + [True], [False] * wins + [True] * losses + [True]) == chance


def test_report_reveals_who_ran_what_and_a_takeover_is_a_failure():
    trials = [(1, result(True)), (0, None), (0, unaided(result(True), {"fold"})), (0, unaided(result(True), ()))]
    report = trials_report(["old", "new"], trials)
    found = [(each["policy"], each["success_rate"], each["discarded"]) for each in report["candidates"]]
    assert (found, report["order"]) == ([("old", 0.5, 1), ("new", 1.0, 0)], [1, 0, 0])

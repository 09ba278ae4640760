import json
import math
import random

import pytest

from x2w_cli.allocate import allocate
from x2w_learning.dagger.allocation import episodes, parse_rates, weights
from x2w_proto.errors import InputError


def test_the_command_prints_the_papers_split(capsys):
    allocate("0.9,0.4", 100, as_json=True)
    # Demands of 0.15 and 0.65 share the 0.9 that the floors leave.
    assert json.loads(capsys.readouterr().out) == {"weights": pytest.approx([0.21875, 0.78125]), "episodes": [22, 78]}
    allocate("0.9,0.4", 100)
    assert capsys.readouterr().out.splitlines()[1].split() == ["1", "90.0%", "0.219", "22"]


def test_any_split_keeps_the_floor_favours_the_weak_and_spends_the_budget():
    draw = random.Random(0)
    for _ in range(500):
        rates = sorted(draw.choice([0, 1, draw.random()]) for _ in range(draw.randint(1, 20)))
        floor = draw.choice([0, 1, draw.random()]) / len(rates)
        shares = weights(rates, floor, draw.choice([0, 1e-300, 0.05, 1e308]), draw.choice([0, 0.5, 1, 3, 1e6]))
        assert sum(shares) == pytest.approx(1)
        assert min(shares) >= floor
        assert shares == sorted(shares, reverse=True)
        budget = draw.choice([0, 1, draw.randrange(1000), 10**30 + 1])
        counts = episodes(shares, budget)
        assert sum(counts) == budget
        assert counts == sorted(counts, reverse=True)
        assert counts == pytest.approx([share * budget for share in shares], abs=1 - 1e-9, rel=1e-12)


def test_alpha_sharpens_the_split():
    assert weights([0.9, 0.4], alpha=0) == [0.5, 0.5]
    assert weights([0.9, 0.8], floor=0, epsilon=0.1, alpha=2) == pytest.approx([4 / 13, 9 / 13])


def test_the_largest_remainder_rounds_up():
    assert episodes([0.52, 0.29, 0.19], 10) == [5, 3, 2]


@pytest.mark.parametrize("text", ["0.9,0.4", " 0.9 , .4, ", "0.9  0.4", "90%,40%", "90 % 40  %", "[0.9, 0.4]"])
def test_rates_are_read_as_people_type_them(text):
    assert parse_rates(text) == [0.9, 0.4]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"floor": 0.51}, "too high for 2 sub-tasks"),
        ({"floor": -0.1}, "floor is -0.1"),
        ({"epsilon": math.nan}, "epsilon is nan"),
        ({"alpha": math.inf}, "alpha is inf"),
        ({"budget": -1}, "budget is -1"),
        ({"success": "90,40"}, "90.0 is not from 0 to 1"),
        ({"success": "0.9,nan"}, "nan is not from 0 to 1"),
        ({"success": "0.9,,0.4"}, "not a number"),
        ({"success": ""}, "not a number"),
    ],
)
def test_a_bad_value_is_named(bad, cause):
    with pytest.raises(InputError, match=cause):
        allocate(**{"success": "0.9,0.4", "budget": 100} | bad)

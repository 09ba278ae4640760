"""`x2w dagger allocate`."""

import json
from typing import Annotated

import typer

from x2w_learning.dagger import allocation


def allocate(
    success: Annotated[
        str, typer.Option(help="Each sub-task's success on validation seeds: 0.9,0.4 or 90%,40%.", metavar="RATES")
    ],
    budget: Annotated[int, typer.Option(help="Episodes to collect in all.")],
    floor: Annotated[float, typer.Option(help="The least share of a sub-task.")] = allocation.FLOOR,
    epsilon: Annotated[float, typer.Option(help="The demand of a sub-task that never fails.")] = allocation.EPSILON,
    alpha: Annotated[float, typer.Option(help="Higher favours weak sub-tasks more. 0 is even.")] = allocation.ALPHA,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Split a budget of corrections over sub-tasks, by XR-2's formula."""
    rates = allocation.parse_rates(success)
    weights = allocation.weights(rates, floor, epsilon, alpha)
    episodes = allocation.episodes(weights, budget)
    if as_json:
        print(json.dumps({"weights": weights, "episodes": episodes}))
        return
    print(f"{'sub-task':>8}{'success':>10}{'weights':>10}{'episodes':>10}")
    for number, (rate, weight, count) in enumerate(zip(rates, weights, episodes, strict=True), 1):
        print(f"{number:8}{rate:10.1%}{weight:10.3f} {count:9}")

"""Runs every strategy with the flow policy, on the same test seeds, at five round trips with jitter.

`ratios` are at 100 ms, among the baselines without a prefix: the jerk of the one that reacts fastest, and the reaction
time of the smoothest, each over ours. The plot goes to outputs/execution.png.
"""

from pathlib import Path
from typing import Any

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

import numpy as np
from matplotlib.figure import Figure

from support.execution_trials import Cell, run_cells
from x2w_runtime.strategies import STRATEGIES
from x2w_sim.seeds import TEST

ROUND_TRIPS_MS = (0, 100, 200, 300, 500)
OURS, NEARLY_LOSSLESS = "ensemble", 100
PICTURE = Path(__file__).parents[1] / "outputs" / "execution.png"
PANELS = {
    "success_rate": "success, with 95% intervals",
    "seconds_to_finish": "seconds to finish",
    "jerk_rms": "RMS jerk of the commands (rad/s³)",
    "reaction_s": "seconds to react to a moved cloth",
}


def plot(rows: list[dict[str, Any]]) -> None:
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(2, 2, sharex=True).flat, PANELS.items(), strict=True):
        for place, name in enumerate(STRATEGIES):
            own = [row for row in rows if row["strategy"] == name]
            at = np.array([row["round_trip_ms"] for row in own]) + 4 * (place - 2.5) * (key == "success_rate")
            style = {"color": "k", "linewidth": 2.5} if name == OURS else {"linewidth": 1.2}
            (line,) = axes.plot(at, [row[key] for row in own], marker="o", markersize=4, label=name, **style)
            if key == "success_rate":
                axes.vlines(at, *np.transpose([row["success_interval"] for row in own]), line.get_color(), alpha=0.4)
        axes.set(title=title, xticks=ROUND_TRIPS_MS, **({"yscale": "log"} if key == "jerk_rms" else {"ylim": 0}))
    figure.supxlabel("mean round trip (ms)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(STRATEGIES))
    PICTURE.parent.mkdir(exist_ok=True)
    figure.savefig(PICTURE, dpi=90)


def measure(quick: bool) -> dict[str, Any]:
    episodes, many, reactions = (2, 2, 1) if quick else (20, 100, 6)
    # The ratios rest on the reactions at 100 ms, and five points can be told apart only on many episodes.
    cells = [
        Cell(name, ms, episodes, reactions * (3 if ms == 100 else 1)) for ms in ROUND_TRIPS_MS for name in STRATEGIES
    ]
    longer = [Cell(OURS, 100, many), Cell(OURS, 300, many), Cell(OURS, 100, many, jpeg_quality=NEARLY_LOSSLESS)]
    *rows, at_100, at_300, lossless = run_cells(cells + longer, TEST)
    plot(rows)
    ours = {row["round_trip_ms"]: row for row in rows if row["strategy"] == OURS}
    baselines = [row for row in rows if row["round_trip_ms"] == 100 and not STRATEGIES[row["strategy"]].sends_prefix]
    fastest, smoothest = (min(baselines, key=lambda row, key=key: row[key]) for key in ("reaction_s", "jerk_rms"))
    figures = {
        "ratios": {
            f"jerk of {fastest['strategy']}": fastest["jerk_rms"] / ours[100]["jerk_rms"],
            f"reaction of {smoothest['strategy']}": smoothest["reaction_s"] / ours[100]["reaction_s"],
        },
        "points_lost_from_100_to_300_ms": 100 * (at_100["success_rate"] - at_300["success_rate"]),
        "points_lost_to_compression": 100 * (lossless["success_rate"] - at_100["success_rate"]),
    }
    print(figures)
    return figures | {"cells": rows, "longer_cells": [at_100, at_300, lossless]}


if __name__ == "__main__":
    run_benchmark(__doc__, measure)

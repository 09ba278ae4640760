"""Learns the hard fold from four amounts of demonstrations, then from rounds of corrections, and plots both.

The base is the smallest amount that reaches half on validation seeds. A second arm spends each round's episodes and
steps on demonstrations instead. All of it goes to outputs/learning, with both plots, and the same command resumes it.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

from support.learning_plots import plot_rounds, plot_sizes
from x2w_episodes.reader import Dataset
from x2w_learning.dagger.history import RoundFolder, read_history
from x2w_learning.reporting.burden import burden
from x2w_sim.seeds import TEST, VALIDATION

EXAMPLES = Path(__file__).parents[1] / "examples"
HARD_FOLD = ("--task", "fold", "--variation", "hard")
BASE_RATE = 0.5


class Scale(NamedTuple):
    folder: Path
    sizes: tuple[int, ...]
    """Seeds on which the scripted expert demonstrates. Its few failures are left out."""
    rounds: int
    budget: int
    validation_episodes: int
    test_episodes: int
    shortening: str = ""
    """Replaces each recipe's length, in epochs."""


FULL = Scale(Path("outputs/learning"), (25, 50, 100, 200), 4, 160, 50, 200)
QUICK = Scale(Path("outputs/learning-quick"), (1, 2), 1, 2, 1, 1, "0.5")


def x2w(*words: object) -> None:
    print("x2w", *words, flush=True)
    subprocess.run([sys.executable, "-m", "x2w_cli.x2w", *map(str, words)], check=True)


def score(checkpoint: Path, seeds: range, report: Path) -> dict[str, Any]:
    if not report.exists():
        which = ("--seed", seeds.start, "--episodes", len(seeds), "--workers", os.cpu_count())
        x2w("eval", *HARD_FOLD, "--ckpt", checkpoint, *which, "--report", report)
    episodes = json.loads(report.read_text())["episodes"]
    return {"successes": sum(each["success"] for each in episodes), "episodes": len(episodes)}


def measure_sizes(scale: Scale) -> list[dict[str, Any]]:
    folder, rows = scale.folder, []
    x2w("collect", *HARD_FOLD, "--episodes", max(scale.sizes), "--out", folder / "demos", "--workers", os.cpu_count())
    for size in scale.sizes:
        count, policy = min(size, len(Dataset(folder / "demos"))), folder / f"size-{size}"
        data = f"{folder / 'demos'}@{count}"
        x2w("train", "--data", data, *recipe("few_episodes.toml", scale), "--out", policy)
        scored = score(policy, VALIDATION[: scale.validation_episodes], folder / f"{policy.name}.json")
        rows.append({"demonstrations": count, "data": data, "policy": str(policy)} | scored)
    return rows


def measure_rounds(scale: Scale, base: dict[str, Any], name: str, *options: object) -> list[dict[str, Any]]:
    run, rows = scale.folder / name, []
    extent = ("--rounds", scale.rounds, "--budget", scale.budget, "--validation-episodes", scale.validation_episodes)
    start = ("--ckpt", base["policy"], "--data", base["data"], *recipe("few_corrections.toml", scale))
    x2w("dagger", *HARD_FOLD, *start, *extent, "--workers", os.cpu_count(), "--out", run, *options)
    for number, each in enumerate(read_history(run).rounds):
        report = scale.folder / (f"{name}-{number}.json" if number else "base.json")
        rows.append({"promoted": each.promoted} | score(run / each.policy, TEST[: scale.test_episodes], report))
        if number and not options:
            rows[-1]["takeover_s"] = burden(Dataset(RoundFolder(run, number).corrections)).seconds_per_episode
    return rows


def recipe(name: str, scale: Scale) -> tuple[object, ...]:
    return "--recipe", EXAMPLES / name, *["--epochs", scale.shortening] * bool(scale.shortening)


def measure(quick: bool) -> dict[str, Any]:
    scale = QUICK if quick else FULL
    sizes = measure_sizes(scale)
    plot_sizes(sizes, scale.folder / "sizes.png")
    base = next((row for row in sizes if row["successes"] >= BASE_RATE * row["episodes"]), sizes[-1])
    arms = {"corrections": measure_rounds(scale, base, "corrections")}
    like = ("--demonstrations-like", scale.folder / "corrections")
    arms["demonstrations"] = measure_rounds(scale, base, "demonstrations", *like)
    plot_rounds(arms, scale.folder / "rounds.png")
    for name, rows in ({"sizes": sizes} | arms).items():
        print(name, *rows, sep="\n  ")
    return {"sizes": sizes, "base": base["demonstrations"]} | arms


if __name__ == "__main__":
    run_benchmark(__doc__, measure)

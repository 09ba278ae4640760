"""Learns the hard fold from four amounts of demonstrations, then from rounds of corrections, and plots both.

The base is the smallest amount that reaches half on validation seeds. A second arm spends each round's episodes and
steps on demonstrations instead. Last, one policy learns all of those episodes and the laundry, and is scored on both.
All of it goes to outputs/learning, with both plots, and the same command resumes it.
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
FOLD, LAUNDRY = ("--task", "fold"), ("--task", "laundry")
HARD_FOLD = (*FOLD, "--variation", "hard")
WORKERS = ("--workers", os.cpu_count())
BASE_RATE = 0.5
ARMS = ("corrections", "demonstrations")


class Scale(NamedTuple):
    folder: Path
    sizes: tuple[int, ...]
    """Seeds on which the scripted expert demonstrates. Its few failures are left out."""
    rounds: int
    budget: int
    validation_episodes: int
    test_episodes: int
    """Of the hard fold. The other tasks get half."""
    laundry_episodes: int
    shortening: str = ""
    """Replaces each recipe's length, in epochs."""


FULL = Scale(Path("outputs/learning"), (25, 50, 100, 200), 4, 160, 50, 200, 150)
QUICK = Scale(Path("outputs/learning-quick"), (1, 2), 1, 2, 1, 2, 1, "0.5")


def x2w(*words: object) -> None:
    print("x2w", *words, flush=True)
    subprocess.run([sys.executable, "-m", "x2w_cli.x2w", *map(str, words)], check=True)


def score(checkpoint: Path, seeds: range, report: Path, task: tuple[str, ...] = HARD_FOLD) -> dict[str, Any]:
    if not report.exists():
        which = ("--seed", seeds.start, "--episodes", len(seeds), *WORKERS)
        x2w("eval", *task, "--ckpt", checkpoint, *which, "--report", report)
    episodes = json.loads(report.read_text())["episodes"]
    return {"successes": sum(each["success"] for each in episodes), "episodes": len(episodes)}


def measure_sizes(scale: Scale) -> list[dict[str, Any]]:
    folder, rows = scale.folder, []
    x2w("collect", *HARD_FOLD, "--episodes", max(scale.sizes), "--out", folder / "demos", *WORKERS)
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
    x2w("dagger", *HARD_FOLD, *start, *extent, *WORKERS, "--out", run, *options)
    for number, each in enumerate(read_history(run).rounds):
        report = scale.folder / (f"{name}-{number}.json" if number else "base.json")
        rows.append({"promoted": each.promoted} | score(run / each.policy, TEST[: scale.test_episodes], report))
        if number and not options:
            rows[-1]["takeover_s"] = burden(Dataset(RoundFolder(run, number).corrections)).seconds_per_episode
    return rows


def measure_joint(scale: Scale) -> list[dict[str, Any]]:
    folder, policy, rounds = scale.folder, scale.folder / "joint", range(1, scale.rounds + 1)
    x2w("collect", *LAUNDRY, "--episodes", scale.laundry_episodes, "--out", folder / "laundry", *WORKERS)
    added = (RoundFolder(folder / arm, number).training_data for arm in ARMS for number in rounds)
    data = (f"--data={each}" for each in (folder / "demos", *added, folder / "laundry"))
    x2w("train", *data, "--from", folder / ARMS[0] / "best", *recipe("two_tasks.toml", scale), "--out", policy)
    whole, half = TEST[: scale.test_episodes], TEST[: scale.test_episodes // 2]
    tasks = {"laundry": (LAUNDRY, half), "hard": (HARD_FOLD, whole), "plain": (FOLD, half)}
    return [
        {"task": name} | score(policy, seeds, folder / f"joint-{name}.json", task)
        for name, (task, seeds) in tasks.items()
    ]


def recipe(name: str, scale: Scale) -> tuple[object, ...]:
    return "--recipe", EXAMPLES / name, *["--epochs", scale.shortening] * bool(scale.shortening)


def measure(quick: bool) -> dict[str, Any]:
    scale = QUICK if quick else FULL
    sizes = measure_sizes(scale)
    plot_sizes(sizes, scale.folder / "sizes.png")
    base = next((row for row in sizes if row["successes"] >= BASE_RATE * row["episodes"]), sizes[-1])
    options = (), ("--demonstrations-like", scale.folder / ARMS[0])
    arms = {name: measure_rounds(scale, base, name, *own) for name, own in zip(ARMS, options, strict=True)}
    plot_rounds(arms, scale.folder / "rounds.png")
    figures = {"sizes": sizes, **arms, "joint": measure_joint(scale)}
    for name, rows in figures.items():
        print(name, *rows, sep="\n  ")
    return figures | {"base": base["demonstrations"]}


if __name__ == "__main__":
    run_benchmark(__doc__, measure)

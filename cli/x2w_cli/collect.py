"""`x2w collect`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from x2w_cli import options
from x2w_cli.display import Progress
from x2w_cli.entry import new_app
from x2w_sim.scenario import COLLECTED_MOVED_SHARE, Scenario

app = new_app()


@app.command()
def collect(
    task: options.Task,
    out: Annotated[Path, typer.Option(help="The dataset's folder. Scenes that it already has are skipped.")],
    episodes: options.Episodes = 100,
    seed: options.Seed = 0,
    variation: options.Variation = "plain",
    moved_share: options.MovedShare = COLLECTED_MOVED_SHARE,
    robot: options.Robot = None,
    workers: options.Workers = options.DEFAULT_WORKERS,
) -> None:
    """Record the scripted expert in simulation, as a LeRobot v3 dataset."""
    from x2w_hw.profile import load_profile
    from x2w_learning import collection

    seeds = range(seed, seed + episodes)
    present = saved = failed = 0
    with closing(Progress()) as progress:
        for result in collection.collect(
            load_profile(robot), Scenario(task, variation, moved_share), seeds, out, workers=workers
        ):
            if result is None:
                present += 1
                continue
            saved, failed = saved + bool(result.success), failed + (not result.success)
            progress.update("collecting", present + saved + failed, episodes, f"{failed} failed")
    print(f"{out}: episodes saved: {saved}, already there: {present}, failed and left out: {failed}")

"""Options that several commands take."""

import math
import os
from pathlib import Path
from typing import Annotated

import typer

from x2w_proto.errors import InputError

CORES = len(os.sched_getaffinity(0))
DEFAULT_WORKERS = min(CORES, 8)
MAX_SEED = 2**62
MAX_EPISODES = 1_000_000


def finite(value: float) -> float:
    """A range alone lets NaN through."""
    if not math.isfinite(value):
        raise typer.BadParameter(f"{value} is not a finite number.")
    return value


Robot = Annotated[
    Path | None, typer.Option(help="A robot profile.", show_default="the X2W stand-in", metavar="PROFILE")
]
Task = Annotated[str, typer.Option(help="A task of the profile.")]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED, help="Episode i uses this seed + i.")]
Episodes = Annotated[int, typer.Option(min=1, max=MAX_EPISODES, help="How many to run.")]
Workers = Annotated[int, typer.Option(min=1, max=256, help="Processes. Results don't depend on their number.")]
Report = Annotated[Path | None, typer.Option(help="Write the results here as JSON.", metavar="FILE")]
MovedShare = Annotated[
    float, typer.Option(min=0, max=1, callback=finite, help="The share of episodes whose cloth is moved in mid-reach.")
]
RunDir = Annotated[
    Path | None,
    typer.Option(envvar="X2W_RUN_DIR", help="The folder of this robot's sockets.", show_default="~/.cache/x2w/run"),
]


def require_writable(*paths: Path | None) -> None:
    """Before a run, so that its results aren't lost at the end."""
    for path in filter(None, paths):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            existed = path.exists()
            path.open("a").close()
            if not existed:
                path.unlink()
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}. Choose another file.") from error

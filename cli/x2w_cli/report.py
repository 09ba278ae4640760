"""`x2w report`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from x2w_cli import options
from x2w_cli.display import Progress
from x2w_cli.entry import new_app
from x2w_proto.errors import InputError

app = new_app()
DEFAULT_PAGE = Path("report.html")
PAGE_SUFFIXES = ("", ".html", ".htm")
TRACE_SUFFIXES = (".json", ".npz")


@app.command("report", rich_help_panel="Tools")
def report(
    sources: Annotated[
        list[Path],
        typer.Argument(
            help="A folder of `x2w dagger`, datasets that are each a round, or the file of `x2w-runtime --report`.",
            metavar="SOURCE...",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "--picture", metavar="FILE", show_default=f"{DEFAULT_PAGE}, or a PNG beside a run's file"
        ),
    ] = None,
    robot: options.Robot = None,
    joint: Annotated[
        list[str] | None,
        typer.Option(
            help="A joint or wheel of a run to draw. Repeat it for more.", show_default="the four that moved most"
        ),
    ] = None,
) -> None:
    """Write a page of success, takeovers and failures by round, or draw the last minute of a real-time run."""
    traces = [each for each in sources if each.is_file() or (each.suffix in TRACE_SUFFIXES and not each.is_dir())]
    if traces and len(sources) > 1:
        raise InputError(f"{traces[0]} is not a folder. Give the file of one run alone, or only datasets.")
    if traces:
        _draw_trace(traces[0], out or traces[0].with_suffix(".png"), joint or [])
    elif joint:
        raise InputError("--joint is for the file of `x2w-runtime --report`. Leave it out for a folder.")
    else:
        _write_page(sources, out or DEFAULT_PAGE, robot)


def _write_page(sources: list[Path], out: Path, robot: Path | None) -> None:
    from x2w_learning.reporting.page import write_page

    if out.suffix.lower() not in PAGE_SUFFIXES:
        raise InputError(f"a folder's report is an HTML page, and can't be {out}. Give an --out that ends in .html.")
    options.require_writable(out)
    with closing(Progress()) as progress:
        write_page(sources, out, robot, progress.update)
    print(f"page: {out}")


def _draw_trace(run: Path, picture: Path, joints: list[str]) -> None:
    import numpy as np

    from x2w_runtime.trace import read_trace, trace_path
    from x2w_runtime.trace_plot import plot, stages_ms

    trace = read_trace(trace_path(run))
    options.require_writable(picture)
    plot(trace, joints, picture)
    stages = stages_ms(trace)
    print(f"{'ms':28}{'median':>8}{'p99':>8}")
    for stage, each_ms in (stages | {"from capture to motion": np.sum(list(stages.values()), axis=0)}).items():
        print(f"{stage:28}{np.median(each_ms):8.1f}{np.quantile(each_ms, 0.99):8.1f}")
    print(f"picture: {picture}")

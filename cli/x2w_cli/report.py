"""`x2w report`."""

from pathlib import Path
from typing import Annotated

import typer

from x2w_cli import options
from x2w_cli.entry import new_app

app = new_app()


@app.command("report", rich_help_panel="Tools")
def draw_report(
    run: Annotated[Path, typer.Argument(help="The file that was given to `x2w-runtime --report`.")],
    picture: Annotated[Path | None, typer.Option(metavar="FILE", show_default="a PNG beside the report")] = None,
    joint: Annotated[
        list[str] | None,
        typer.Option(help="A joint or wheel to draw. Repeat it for more.", show_default="the four that moved most"),
    ] = None,
) -> None:
    """Draw the last minute of a run: chunks, commands, and the time from capture to motion."""
    import numpy as np

    from x2w_runtime.trace import read_trace, trace_path
    from x2w_runtime.trace_plot import plot, stages_ms

    trace, picture = read_trace(trace_path(run)), picture or run.with_suffix(".png")
    options.require_writable(picture)
    plot(trace, joint or (), picture)
    stages = stages_ms(trace)
    print(f"{'ms':28}{'median':>8}{'p99':>8}")
    for stage, each_ms in (stages | {"from capture to motion": np.sum(list(stages.values()), axis=0)}).items():
        print(f"{stage:28}{np.median(each_ms):8.1f}{np.quantile(each_ms, 0.99):8.1f}")
    print(f"picture: {picture}")

"""`x2w train`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from x2w_cli.display import Progress
from x2w_cli.entry import new_app

app = new_app()


@app.command()
def train(
    data: Annotated[
        list[str],
        typer.Option(
            "--data",
            "--dataset",
            help="A LeRobot dataset's folder or hub id. Repeatable. DIR@N is its first N episodes.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The checkpoint's folder. The same command resumes a run in it.")],
    robot: Annotated[
        Path | None,
        typer.Option(
            metavar="PROFILE",
            help="The robot that the checkpoint is for. Joints that the dataset doesn't name are taken in its order.",
            show_default="the one that the dataset names",
        ),
    ] = None,
    model: Annotated[str | None, typer.Option(help="xr2-small or xr2-5b.", show_default="xr2-small")] = None,
    backbone: Annotated[
        str | None,
        typer.Option(help="Qwen3-VL to start from, as a folder or a hub id.", show_default="for xr2-5b, Qwen's own"),
    ] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", metavar="CKPT", help="A checkpoint to continue from.")
    ] = None,
    sampler: Annotated[
        str | None, typer.Option(help="hg-dagger, all-data or sirius.", show_default="hg-dagger")
    ] = None,
    balance: Annotated[
        bool | None, typer.Option(help="Mix corrected episodes and demonstrations 1:1.", show_default="no-balance")
    ] = None,
    epochs: Annotated[float | None, typer.Option(help="Passes over the data, in place of --steps.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="At its peak.", show_default="the model's")] = None,
    steps: Annotated[int | None, typer.Option(help="Optimiser steps.", show_default="the demo's")] = None,
    seed: Annotated[int | None, typer.Option(help="Of the first weights and the batches.", show_default="0")] = None,
    threads: Annotated[
        int | None, typer.Option(help="More are slower if the cores are shared.", show_default="1")
    ] = None,
    compile: Annotated[bool | None, typer.Option(help="Use torch.compile.", show_default="compile")] = None,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file with any of the recipe's fields.")] = None,
) -> None:
    """Train XR-2 on a dataset."""
    from x2w_hw.profile import load_profile
    from x2w_learning.training.progress import TrainProgress
    from x2w_learning.training.recipe import Recipe
    from x2w_proto.toml_file import read_toml

    given: dict[str, object] = {
        "model": model,
        "backbone": backbone,
        "steps": steps,
        "seed": seed,
        "threads": threads,
        "compile": compile,
    }
    given |= {"start_from": start_from, "sampler": sampler, "balance": balance}
    given |= {"epochs": epochs, "learning_rate": learning_rate}
    fields = read_toml(recipe, "recipe") if recipe else {}
    chosen = Recipe.from_options(**fields | {name: value for name, value in given.items() if value is not None})
    profile = load_profile(robot) if robot else None

    from x2w_learning.training import trainer

    with closing(Progress()) as progress:

        def show(now: TrainProgress) -> None:
            losses = "" if now.flow_loss is None else f"loss {now.flow_loss:.4f}, auxiliary {now.auxiliary_loss:.4f}"
            progress.update(now.stage, now.done, now.total, losses)

        trained = trainer.train(data, out, chosen, show, profile)
    scoring = f"x2w eval --ckpt {out} --task fold" + (f" --robot {robot}" if robot else "")
    print(f"{out}: trained for {trained} steps. Score it with: {scoring}")

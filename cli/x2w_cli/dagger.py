"""`x2w dagger`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from x2w_cli import options
from x2w_cli.allocate import allocate
from x2w_cli.display import Progress
from x2w_cli.entry import new_app
from x2w_cli.plain_text import plain
from x2w_learning.dagger import allocation
from x2w_proto.errors import InputError

if TYPE_CHECKING:
    from x2w_learning.dagger.history import History

app = new_app("Run rounds of corrections: evaluate, allocate, collect, check, train, and promote what is no worse.")
app.command()(allocate)
TRAINING, SIMULATION = "Training", "In simulation"


@app.callback(invoke_without_command=True)
def dagger(
    context: typer.Context,
    task: Annotated[str | None, typer.Option(help="A task of the profile. With --real, a task file too.")] = None,
    ckpt: Annotated[str | None, typer.Option(help="The base policy.")] = None,
    data: Annotated[
        list[str] | None, typer.Option(help="The expert's dataset. Repeatable. DIR@N is its first N episodes.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder. The same command resumes a run in it.")] = None,
    rounds: Annotated[int, typer.Option(min=0, max=40, help="A finished run can be given more.")] = 4,
    budget: Annotated[int, typer.Option(help="Episodes a round, over all sub-tasks.")] = 100,
    floor: Annotated[float, typer.Option(help="The least share of a sub-task.")] = allocation.FLOOR,
    validation_episodes: Annotated[int, typer.Option(help="They decide allocation and promotion.")] = 50,
    real: Annotated[bool, typer.Option("--real", help="On a robot. It says what to record, and exits.")] = False,
    robot: options.Robot = None,
    mapping: options.Mapping = None,
    sampler: Annotated[
        str | None,
        typer.Option(help="hg-dagger, all-data or sirius.", show_default="hg-dagger", rich_help_panel=TRAINING),
    ] = None,
    epochs: Annotated[float | None, typer.Option(help="A round.", show_default="2.5", rich_help_panel=TRAINING)] = None,
    restart_from: Annotated[
        str | None,
        typer.Option(
            metavar="CKPT",
            help="Train every round from this checkpoint.",
            show_default="continue the best",
            rich_help_panel=TRAINING,
        ),
    ] = None,
    recipe: Annotated[
        Path | None, typer.Option(help="A TOML file with any of the recipe's fields.", rich_help_panel=TRAINING)
    ] = None,
    trainer: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="An outside trainer, in place of ours.", rich_help_panel=TRAINING),
    ] = None,
    compile: Annotated[
        bool | None, typer.Option(help="Use torch.compile.", show_default="compile", rich_help_panel=TRAINING)
    ] = None,
    variation: options.Variation = "plain",
    latency_ms: options.LatencyMs = 100.0,
    test_episodes: Annotated[
        int,
        typer.Option(
            min=0,
            max=options.MAX_EPISODES,
            help="At the end, score every round on this many test seeds.",
            rich_help_panel=SIMULATION,
        ),
    ] = 0,
    demonstrations_like: Annotated[
        Path | None,
        typer.Option(
            metavar="RUN",
            help="For comparison: spend that run's episodes and steps on scripted demonstrations.",
            rich_help_panel=SIMULATION,
        ),
    ] = None,
    workers: options.Workers = options.DEFAULT_WORKERS,
) -> None:
    if context.invoked_subcommand:
        return
    if not (task and ckpt and data and out):
        raise InputError("give --task, the base policy as --ckpt, its demonstrations as --data, and a folder as --out.")
    if real and (test_episodes or demonstrations_like or variation != "plain"):
        raise InputError("--test-episodes, --demonstrations-like and --variation apply only in simulation.")

    from x2w_hw.profile import load_profile
    from x2w_learning.dagger.on_robot import OperatorNeeded
    from x2w_learning.dagger.plan import Extent, Plan
    from x2w_learning.dagger.rounds import BEST, Rounds
    from x2w_learning.training.recipe import overridden
    from x2w_proto.toml_file import read_toml

    given = {"sampler": sampler, "epochs": epochs, "compile": compile}
    plan = Plan.from_options(
        task=task,
        variation=variation,
        is_real=real,
        base=ckpt,
        mapping=str(mapping or ""),
        data=data,
        budget=budget,
        floor=floor,
        validation_episodes=validation_episodes,
        round_trip_s=latency_ms / 1000,
        restart_from=restart_from or "",
        recipe=overridden(read_toml(recipe, "recipe") if recipe else {}, given),
        trainer=trainer or "",
        demonstrations_like=str(demonstrations_like or ""),
    )
    with closing(Progress()) as progress:

        def show(stage: str, done: int, total: int, detail: str) -> None:
            if total:
                progress.update(stage, done, total, detail)
            else:
                progress.close()
                print(plain(f"{stage}: {detail}"), file=sys.stderr)

        loop = Rounds(load_profile(robot), out, plan, Extent(rounds, test_episodes, workers), show)
        try:
            loop.run()
            ending = f"The best is round {loop.best}" + (f": {out / BEST}" if (out / BEST).exists() else "")
            ending += f"\nSee more with: x2w report {out}"
        except OperatorNeeded as need:
            ending = str(need)
    print(*_table(loop.history), *map(plain, ending.split("\n")), sep="\n")


def _table(history: "History") -> list[str]:
    lines = []
    for number, each in enumerate(history.rounds):
        if each.promoted is not None:
            scores = [
                f"{pool} {sum(trial.success for trial in trials)}/{len(trials)}"
                for pool, trials in (("validation", each.validation), ("test", each.test))
                if trials
            ]
            fate = "the base" if not number else "promoted" if each.promoted else "worse, so not promoted"
            lines.append(f"round {number}: {', '.join(scores)}; {fate}")
    return lines

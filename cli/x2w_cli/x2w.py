"""`x2w`. Each command imports what it needs when it runs, so that the base install serves the others."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from x2w_cli import administer, data, doctor, mapping, operate, options, robot, simulator
from x2w_cli.display import Progress, success_summary, write_report
from x2w_cli.entry import new_app, run
from x2w_proto.errors import InputError

app = new_app("Operate the robot, collect demonstrations, train a policy and score it.")
app.add_typer(operate.app)
app.add_typer(simulator.app)
app.add_typer(administer.app)
app.add_typer(doctor.app)
app.add_typer(mapping.app)
app.add_typer(robot.app, name="robot", rich_help_panel="Tools")
app.add_typer(data.app, name="data", rich_help_panel="Tools")
MAX_LATENCY_MS = 10_000


@app.command()
def collect(
    task: options.Task,
    out: Annotated[Path, typer.Option(help="The dataset's folder. Seeds that it already has are skipped.")],
    episodes: options.Episodes = 100,
    seed: options.Seed = 0,
    moved_share: options.MovedShare = 0.5,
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
            load_profile(robot), task, seeds, out, moved_share=moved_share, workers=workers
        ):
            if result is None:
                present += 1
                continue
            saved, failed = saved + bool(result.success), failed + (not result.success)
            progress.update("collecting", present + saved + failed, episodes, f"{failed} failed")
    print(f"{out}: {saved} episodes saved, {present} already there, {failed} failed and left out")


@app.command()
def train(
    data: Annotated[str, typer.Option("--data", "--dataset", help="A LeRobot dataset's folder or hub id.")],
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

    given = {"model": model, "backbone": backbone, "steps": steps, "seed": seed, "threads": threads, "compile": compile}
    fields = read_toml(recipe, "recipe") if recipe else {}
    chosen = Recipe.from_options(**fields | {name: value for name, value in given.items() if value is not None})
    profile = load_profile(robot) if robot else None

    from x2w_learning.training import trainer

    with closing(Progress()) as progress:

        def show(now: TrainProgress) -> None:
            losses = "" if now.flow_loss is None else f"loss {now.flow_loss:.4f}, auxiliary {now.auxiliary_loss:.4f}"
            progress.update(now.stage, now.done, now.total, losses)

        trainer.train(data, out, chosen, show, profile)
    scoring = f"x2w eval --ckpt {out} --task fold" + (f" --robot {robot}" if robot else "")
    print(f"{out}: trained for {chosen.steps} steps. Score it with: {scoring}")


@app.command("eval")
def evaluate(
    task: options.Task,
    ckpt: Annotated[str | None, typer.Option(help='A checkpoint folder, a Hugging Face model, or "demo".')] = None,
    scripted: Annotated[bool, typer.Option("--scripted", help="Score the scripted expert instead.")] = False,
    episodes: options.Episodes = 100,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, max=options.MAX_SEED, help="Episode i uses this seed + i.", show_default="the first test seed"
        ),
    ] = None,
    latency_ms: Annotated[
        float, typer.Option(min=0, max=MAX_LATENCY_MS, callback=options.finite, help="The link's round trip.")
    ] = 100.0,
    jitter: Annotated[
        float, typer.Option(min=0, max=1, callback=options.finite, help="Its standard deviation, as a share of it.")
    ] = 0.0,
    strategy: options.Strategy = "ensemble",
    decay: options.Decay = None,
    delay_rule: options.DelayRule = "quantile",
    moved_share: options.MovedShare = 0.0,
    wrong_images: Annotated[
        bool, typer.Option("--wrong-images", help="Show the policy the next seed's images. One that looks will fail.")
    ] = False,
    report: options.Report = None,
    robot: options.Robot = None,
    workers: options.Workers = options.DEFAULT_WORKERS,
) -> None:
    """Score a checkpoint in closed loop, on a virtual clock."""
    if scripted == (ckpt is not None) or (scripted and wrong_images):
        raise InputError("give either --ckpt, or --scripted without --wrong-images.")

    from x2w_hw.profile import load_profile
    from x2w_learning import evaluation
    from x2w_runtime.report import episode_report
    from x2w_sim.rollout import Conditions
    from x2w_sim.seeds import TEST, pool_of

    settings = options.settings(strategy, decay, delay_rule)
    profile, conditions = load_profile(robot), Conditions(task, latency_ms / 1000, settings, moved_share, jitter)
    first = TEST.start if seed is None else seed
    seeds = range(first, first + episodes)
    if ckpt is None:
        trials = evaluation.evaluate_scripted(profile, conditions, seeds, workers)
    else:
        trials = evaluation.evaluate(profile, conditions, ckpt, seeds, wrong_images=wrong_images, workers=workers)
    options.require_writable(report)
    results, successes = [], 0
    with closing(Progress()) as progress:
        for result in trials:
            results.append(result)
            successes += bool(result.success)
            progress.update("evaluating", len(results), episodes, f"{successes} succeeded")
    trial = {"checkpoint": ckpt, "task": task, "latency_ms": latency_ms, "moved_share": moved_share}
    trial |= {"jitter": jitter, "strategy": strategy, "decay": decay, "delay_rule": delay_rule}
    outcome = episode_report(results) | trial | {"wrong_images": wrong_images, "seed_pool": pool_of(seeds)}
    write_report(report, outcome)
    print(f"{ckpt or 'the scripted expert'} on {task}, {pool_of(seeds)} seeds {seeds[0]} to {seeds[-1]}")
    print(success_summary(outcome))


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


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()

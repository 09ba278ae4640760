"""`x2w eval`."""

from contextlib import closing
from typing import Annotated

import typer

from x2w_cli import options
from x2w_cli.display import Progress, success_summary, write_report
from x2w_cli.entry import new_app
from x2w_proto.errors import InputError

app = new_app()
MAX_LATENCY_MS = 10_000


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
    variation: options.Variation = "plain",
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
    compile: Annotated[
        bool, typer.Option(help="Use torch.compile, which pays from about 50 episodes. Its rounding differs.")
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
    from x2w_sim.scenario import Scenario
    from x2w_sim.seeds import TEST, pool_of

    settings = options.settings(strategy, decay, delay_rule)
    profile, conditions = (
        load_profile(robot),
        Conditions(Scenario(task, variation, moved_share), latency_ms / 1000, settings, jitter),
    )
    first = TEST.start if seed is None else seed
    seeds = range(first, first + episodes)
    if ckpt is None:
        trials = evaluation.evaluate_scripted(profile, conditions, seeds, workers)
    else:
        trials = evaluation.evaluate(
            profile, conditions, ckpt, seeds, wrong_images=wrong_images, compile=compile, workers=workers
        )
    options.require_writable(report)
    results, successes = [], 0
    with closing(Progress()) as progress:
        for result in trials:
            results.append(result)
            successes += bool(result.success)
            progress.update("evaluating", len(results), episodes, f"{successes} succeeded")
    trial = {
        "checkpoint": ckpt,
        "task": task,
        "variation": variation,
        "latency_ms": latency_ms,
        "moved_share": moved_share,
    }
    trial |= {"jitter": jitter, "strategy": strategy, "decay": decay, "delay_rule": delay_rule}
    outcome = episode_report(results) | trial | {"wrong_images": wrong_images, "seed_pool": pool_of(seeds)}
    write_report(report, outcome)
    print(f"{ckpt or 'the scripted expert'} on {task}, {pool_of(seeds)} seeds {seeds[0]} to {seeds[-1]}")
    print(success_summary(outcome))

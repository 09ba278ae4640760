"""`x2w-runtime`."""

from pathlib import Path
from typing import Annotated

import typer

from x2w_cli import options
from x2w_cli.entry import new_app, run
from x2w_proto.address import DEFAULT_SERVER
from x2w_proto.errors import InputError
from x2w_proto.run_folder import run_folder

app = new_app()
SIM_PANEL = "With --sim"


@app.command()
def run_task(
    task: Annotated[
        str | None,
        typer.Option(help="A task of the profile, which gives a prompt and a time limit.", envvar="X2W_TASK"),
    ] = None,
    prompt: Annotated[str | None, typer.Option(help="An instruction, in place of the task's.")] = None,
    robot: options.Robot = None,
    server: options.Servers = None,
    certs: options.Certs = None,
    speed: Annotated[
        float | None,
        typer.Option(
            help="Below 1 is slow motion.", envvar="X2W_SPEED", show_default="the profile's, which is the most"
        ),
    ] = None,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Send nothing to the drives, and show what would move.")
    ] = False,
    strategy: options.Strategy = "ensemble",
    decay: options.Decay = None,
    delay_rule: options.DelayRule = "quantile",
    record: Annotated[
        Path | None,
        typer.Option(help="Append each episode to this LeRobot dataset.", metavar="DIR", envvar="X2W_RECORD"),
    ] = None,
    report: options.Report = None,
    metrics: options.Metrics = None,
    run_dir: options.RunDir = None,
    devices: options.Devices = "profile",
    sim: Annotated[
        bool, typer.Option("--sim", help="Start a simulator, a controller and, without --server, a policy server.")
    ] = False,
    ckpt: Annotated[
        str | None, typer.Option(help="What that server serves.", show_default="demo", rich_help_panel=SIM_PANEL)
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(
            help="Where it listens.", metavar="HOST:PORT", show_default="a free port", rich_help_panel=SIM_PANEL
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=options.MAX_SEED,
            help="Episode i uses this seed + i.",
            show_default="the first test seed",
            rich_help_panel=SIM_PANEL,
        ),
    ] = None,
    episodes: Annotated[
        int, typer.Option(min=1, max=options.MAX_EPISODES, help="How many to run.", rich_help_panel=SIM_PANEL)
    ] = 1,
    video: Annotated[Path | None, typer.Option(help="Write an MP4.", metavar="FILE", rich_help_panel=SIM_PANEL)] = None,
) -> None:
    """Run a policy on the robot. Without --sim, nothing moves until you say `x2w go`."""
    if task is None and (sim or prompt is None):
        raise InputError("say what to do, such as --task fold. Without --sim, --prompt TEXT alone will do.")
    given = {"--ckpt": ckpt, "--listen": listen, "--seed": seed, "--video": video, "--episodes": episodes > 1 or None}
    for name in (name for name, value in given.items() if value is not None):
        if not sim:
            raise InputError(f"{name} applies only with --sim.")
        if server and name in ("--ckpt", "--listen"):
            raise InputError(f"{name} is for the server that --sim starts. Leave out {name} or --server.")
    if record and shadow:
        raise InputError("a shadow run moves nothing, so its recording would mislead. Leave out --record.")
    if sim and shadow:
        raise InputError("--shadow is for a robot that runs apart. To try it, start `x2w sim` and leave out --sim.")
    if sim and certs and not server:
        raise InputError("--certs is for a server of your own. Name it with --server.")

    from x2w_cli.live_run import LiveRun
    from x2w_hw.profile import load_profile
    from x2w_hw.wiring import Devices, rewired

    wiring = Devices.SIMULATOR if sim and devices == "profile" else Devices(devices)
    profile = rewired(load_profile(robot), wiring, run_folder(run_dir))
    settings = options.settings(strategy, decay, delay_rule, profile.speed if speed is None else speed)
    profile.require_speed(settings.speed)
    live = LiveRun(profile, task, prompt, settings, report, metrics, certs, record)
    options.require_writable(report, video)
    if not sim:
        with live.connected(server or [DEFAULT_SERVER]) as client:
            if shadow:
                live.rehearse(client, run_folder(run_dir), devices)
            else:
                live.episode(client, run_folder(run_dir), None)
        return

    from x2w_cli.simulated_run import OwnServer, run_simulated
    from x2w_sim.seeds import TEST

    assert task is not None
    first = TEST.start if seed is None else seed
    source = server or OwnServer(ckpt or "demo", listen or "127.0.0.1:0")
    run_simulated(live, task, source, range(first, first + episodes), run_dir, video, wiring)


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()

"""`x2w-controller`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from x2w_cli import options
from x2w_cli.entry import new_app, run
from x2w_proto.run_folder import run_folder

app = new_app()


@app.command()
def control(
    robot: options.Robot = None,
    run_dir: options.RunDir = None,
    devices: options.Devices = "profile",
    flight_dir: Annotated[
        Path, typer.Option(envvar="X2W_FLIGHT_DIR", help="Where the last 30 s go on a stop or a fault.")
    ] = Path("~/.local/state/x2w/flights"),
    cpu: Annotated[int | None, typer.Option(help="The core that runs the loop.", show_default="the last")] = None,
) -> None:
    """Drive the robot at 1 kHz. It holds the measured pose until a runtime is connected and you say `x2w go`."""
    from x2w_controller.loop import run_controller
    from x2w_controller.real_time import choose_cpu
    from x2w_hw.drives import open_drives
    from x2w_hw.profile import load_profile
    from x2w_hw.wiring import Devices, rewired

    profile, run_dir = rewired(load_profile(robot), Devices(devices)), run_folder(run_dir)

    def on_ready(warnings: list[str]) -> None:
        for warning in warnings:
            print(f"warning: {warning}", file=sys.stderr)
        print(f"controlling {profile.name}", flush=True)

    drives = partial(open_drives, profile, run_dir)
    run_controller(profile, drives, run_dir, flight_dir.expanduser(), choose_cpu(cpu), on_ready)


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()

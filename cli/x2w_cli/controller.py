"""`x2w-controller`."""

import sys

from x2w_cli import options
from x2w_cli.entry import new_app, run

app = new_app()


@app.command()
def control(robot: options.Robot = None, run_dir: options.RunDir = None) -> None:
    """Drive the robot at 1 kHz. It holds the measured pose until a runtime sends targets."""
    from x2w_controller.loop import run_controller
    from x2w_hw.profile import load_profile
    from x2w_proto.local_socket import run_folder

    profile = load_profile(robot)

    def on_ready(warnings: list[str]) -> None:
        for warning in warnings:
            print(f"warning: {warning}", file=sys.stderr)
        print(f"controlling {profile.name}", flush=True)

    run_controller(profile, run_folder(run_dir), on_ready)


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()

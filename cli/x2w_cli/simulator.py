"""`x2w sim`."""

from typing import Annotated

import typer

from x2w_cli import options
from x2w_cli.entry import new_app

app = new_app()


@app.command()
def sim(
    task: options.Task,
    seed: Annotated[int, typer.Option(min=0, max=options.MAX_SEED, help="Decides the scene.")] = 0,
    robot: options.Robot = None,
    run_dir: options.RunDir = None,
) -> None:
    """Run the simulator alone in real time, as the drives and cameras of `x2w-controller` and `x2w-runtime`."""
    from x2w_hw.profile import load_profile
    from x2w_proto.run_folder import run_folder
    from x2w_sim.loop import run_simulator
    from x2w_sim.tasks import simulated_task

    profile = load_profile(robot)
    simulated_task(profile, task)
    run_simulator(profile, seed, run_folder(run_dir), lambda: print(f"simulating {task}, seed {seed}", flush=True))

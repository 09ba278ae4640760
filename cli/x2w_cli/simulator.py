"""`x2w sim`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from x2w_cli import options
from x2w_cli.entry import new_app

app = new_app()


@app.command()
def sim(
    task: options.Task,
    seed: Annotated[int, typer.Option(min=0, max=options.MAX_SEED, help="Decides the scene.")] = 0,
    variation: options.Variation = "plain",
    robot: options.Robot = None,
    run_dir: options.RunDir = None,
    ros2: Annotated[
        bool, typer.Option("--ros2", help="Be a ROS 2 robot on loopback, for `--devices ros2-simulator`.")
    ] = False,
) -> None:
    """Run the simulator alone in real time, as the drives and cameras of `x2w-controller` and `x2w-runtime`."""
    from x2w_hw.profile import Profile, load_profile
    from x2w_proto.run_folder import run_folder
    from x2w_sim.links import Link, SocketLink
    from x2w_sim.loop import run_simulator
    from x2w_sim.scenario import Scenario
    from x2w_sim.tasks import simulated_procedure

    profile, run_dir = load_profile(robot), run_folder(run_dir)
    scenario = Scenario(simulated_procedure(profile, task, variation).profile_task or "", variation)
    ready = f"simulating {task}, seed {seed}"
    open_link: Callable[[Profile, Path], Link] = SocketLink
    if ros2:
        from x2w_hw.ros2.simulated import NETWORK, topic_prefix
        from x2w_sim.ros2_link import Ros2Link

        open_link = Ros2Link
        ready += f", in ROS 2 domain {NETWORK.domain} on loopback, under {topic_prefix(run_dir)}"
    run_simulator(profile, scenario, seed, run_dir, open_link, lambda: print(ready, flush=True))

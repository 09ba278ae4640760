"""Wires `x2w-runtime --sim`. Each episode gets a new simulator and controller, so no robot is ever teleported."""

import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from x2w_cli.children import Child
from x2w_cli.live_run import LiveRun
from x2w_hw.wiring import Devices, rewired
from x2w_policy_server.checkpoint_folder import read_contract, read_description, resolve_checkpoint
from x2w_policy_server.config import PRESETS
from x2w_sim.snapshot import SceneWatcher, Snapshot
from x2w_sim.tasks import simulated_task
from x2w_sim.video import write_video


@dataclass(frozen=True)
class OwnServer:
    checkpoint: str
    listen: str


def run_simulated(
    live: LiveRun,
    task: str,
    server: list[str] | OwnServer,
    seeds: range,
    run_dir: Path | None,
    video: Path | None,
    devices: Devices,
) -> None:
    simulated_task(live.profile, task)
    filmed: dict[int, list[Snapshot]] = {}
    with ExitStack() as run:
        run_dir = run_dir or Path(run.enter_context(tempfile.TemporaryDirectory(prefix="x2w-")))
        live.profile = rewired(live.profile, devices, run_dir)  # the simulator's topics follow from the folder
        if isinstance(server, OwnServer):
            folder = resolve_checkpoint(server.checkpoint)
            live.profile.require_fit(read_contract(folder), server.checkpoint)
            options = ["--ckpt", server.checkpoint, "--listen", server.listen, "--run-dir", run_dir, "--quiet"]
            if read_description(folder).model == PRESETS["xr2-small"]:
                options.append("--no-compile")  # it keeps up as it is, and compiling would delay the start by minutes
            child = Child("policy server", "policy_server", *options)
            server = run.enter_context(closing(child)).wait_until_ready().split()[-1:]
        client = run.enter_context(live.connected(server))
        robot = ("--robot", live.profile.path, "--run-dir", run_dir)
        link = ["--ros2"] if devices is Devices.ROS2_SIMULATOR else []
        for seed in seeds:
            with ExitStack() as episode:
                simulator = Child("simulator", "x2w", "sim", "--task", task, "--seed", seed, *robot, *link)
                episode.enter_context(closing(simulator)).wait_until_ready()
                episode.enter_context(
                    closing(Child("controller", "controller", *robot, "--devices", devices))
                ).wait_until_ready()
                watcher = episode.enter_context(closing(SceneWatcher(run_dir, seed)))
                live.episode(client, run_dir, watcher)
                if video:
                    filmed[seed] = watcher.snapshots
    if video:
        write_video(live.profile, filmed, video)
        print(f"video: {video}")

"""Real processes on the real clock. A loaded machine may make the robot hold, so no test counts on a fold."""

import json
import os
import signal
from contextlib import closing
from urllib.request import ProxyHandler, build_opener

import av
import numpy as np
import pytest

from cli.processes import PATIENCE_S, processes_of_session, wait_for
from x2w_episodes.reader import Dataset
from x2w_proto.modes import Request
from x2w_proto.operator_socket import ask
from x2w_sim.scenario import Scenario
from x2w_sim.seeds import VALIDATION
from x2w_sim.snapshot import SceneWatcher


@pytest.fixture
def patient_profile(edited_profile):
    return edited_profile("time_limit_s = 12.0", "time_limit_s = 600.0")


@pytest.fixture
def robot_side(shell, patient_profile):
    shell.serve("x2w", "sim", "--task", "fold", "--seed", VALIDATION[0], "--robot", patient_profile)
    return shell.serve("x2w-controller", "--robot", patient_profile)


def mode(shell):
    return ask(shell.run_dir, Request.STATUS).mode


def speeds(watcher):
    """Of the simulator's own drives, in its next snapshot."""
    seen = watcher.look()
    wait_for(lambda: watcher.look() is not seen)
    return np.abs(watcher.snapshots[-1].drive_velocities)


def test_demo_reports_films_and_leaves_nothing_behind(shell):
    options = ("--seed", VALIDATION[0], "--video", "fold.mp4", "--report", "fold.json", "--record", "data")
    demo = shell.start("x2w-runtime", "--task", "fold", "--sim", *options)
    stdout, stderr = demo.communicate(timeout=PATIENCE_S)
    assert demo.returncode == 0, stderr
    assert "rates: policy" in stdout
    assert processes_of_session(demo) == []
    report = json.loads((shell.folder / "fold.json").read_text())
    assert [episode["seed"] for episode in report["episodes"]] == [VALIDATION[0]]
    assert report["limit_violations"] == 0
    assert min(*report["rates_hz"].values(), report["control"]["ticks"], report["policy"]["request_bytes"]) > 0
    episode = Dataset(shell.folder / "data").episode(0)
    assert "data: saved episode 0" in stdout
    assert (episode.seed, episode.success) == (VALIDATION[0], report["episodes"][0]["success"])
    assert episode.scenario == Scenario("fold").recorded
    assert episode.column("checkpoint")[0, 0].startswith("demo@")
    assert len(list(episode.frames("head"))) == len(episode)
    with av.open(shell.folder / "fold.mp4") as video:
        first, *_, last = (frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0))
    assert np.abs(first - last).mean() > 1
    assert "from capture to motion" in shell.run("x2w", "report", "fold.json").stdout
    assert (shell.folder / "fold.png").stat().st_size > 50_000


def test_metrics_follow_the_run(shell):
    demo = shell.serve("x2w-runtime", "--task", "fold", "--sim", "--speed", 0.1, "--metrics", "127.0.0.1:0")

    def scrape():
        with build_opener(ProxyHandler({})).open(demo.first_line.split()[-1]) as page:
            return dict(line.rsplit(" ", 1) for line in page.read().decode().splitlines() if line[0] != "#")

    running = wait_for(lambda: (now := scrape()).get('x2w_state{state="running"}') == "1.0" and now)
    assert (
        min(float(running[f"x2w_{name}"]) for name in ("round_trip_seconds", "chunks_total", "plan_left_seconds")) > 0
    )
    shell.run("x2w", "stop")
    wait_for(lambda: scrape()['x2w_state{state="waiting"}'] == "1.0")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_demo_leaves_no_process(shell, number):
    demo = shell.start("x2w-runtime", "--task", "fold", "--sim", "--seed", VALIDATION[0], "--episodes", 100)
    wait_for(lambda: shell.status().get("mode") == "running")
    assert len(processes_of_session(demo)) >= 4
    os.killpg(demo.pid, number)
    assert "Traceback" not in demo.communicate(timeout=PATIENCE_S)[1]
    wait_for(lambda: processes_of_session(demo) == [])


@pytest.mark.parametrize("victim", ["server", "runtime"])
def test_robot_waits_for_go_and_holds_when_a_process_is_killed_in_mid_motion(
    shell, robot_side, patient_profile, victim
):
    server = shell.serve("policy-server", "--ckpt", "demo", "--no-compile", "--listen", "127.0.0.1:0")
    command = ("x2w-runtime", "--task", "fold", "--robot", patient_profile, "--server", server.first_line.split()[-1])
    runtime = shell.start(*command)
    wait_for(lambda: shell.status()["runtime_connected"])
    assert "another process already uses the" in shell.run(*command).stderr
    with closing(SceneWatcher(shell.run_dir, 0)) as watcher:
        assert (mode(shell), speeds(watcher).max() < 0.01) == ("holding", True)
        wait_for(lambda: ask(shell.run_dir, Request.GO).mode == "running" and speeds(watcher).max() > 0.2)
        {"server": server, "runtime": runtime}[victim].kill()
        wait_for(lambda: mode(shell) == "holding")
        wait_for(lambda: speeds(watcher).max() < 1e-3)
        assert speeds(watcher)[22:].max() < 1e-3
        assert watcher.snapshots[-1].limit_violations == 0


def test_operator_needs_no_runtime_and_a_stop_leaves_a_record_that_replays(shell, robot_side):
    def x2w(*arguments):
        result = shell.run("x2w", *arguments)
        return result.returncode, result.stdout + result.stderr

    assert "no runtime is sending commands" in x2w("go")[1]
    assert x2w("park")[1].endswith("parked\n")
    assert x2w("stop") == (0, "stopped: the operator said stop\n")
    assert x2w("park")[0] == 1
    assert x2w("clear") == (0, "holding: the stop was cleared\n")
    assert x2w("hold") == (0, "holding: the operator said hold\n")
    (record,) = wait_for(lambda: list(shell.flights.glob("*.npz")))
    assert "bit for bit" in x2w("replay", record)[1]
    assert record.with_suffix(".png").stat().st_size > 10_000
    robot_side.terminate()
    assert robot_side.wait(PATIENCE_S) == 0
    assert list(shell.flights.glob("*.npz")) == [record]


def test_killed_controller_leaves_a_record_and_its_sockets_can_be_taken_again(shell, robot_side, patient_profile):
    wait_for(lambda: mode(shell) == "holding")
    robot_side.kill()
    (record,) = wait_for(lambda: list(shell.flights.glob("*.npz")))
    assert shell.run("x2w", "replay", record).stdout.startswith("the controller died")
    shell.serve("x2w-controller", "--robot", patient_profile)
    wait_for(lambda: mode(shell) == "holding")


def test_controller_of_limp_drives_says_why_it_stays_and_exits_once_parked(shell, edited_profile):
    path = edited_profile('on_timeout = "hold"', 'on_timeout = "limp"')
    shell.serve("x2w", "sim", "--task", "fold", "--robot", path)
    controller = shell.serve("x2w-controller", "--robot", path)
    wait_for(lambda: mode(shell) == "holding")
    controller.terminate()
    assert any("Run `x2w park`" in line for line in controller.stderr)
    assert controller.poll() is None
    assert shell.run("x2w", "park").returncode == 0
    assert controller.wait(PATIENCE_S) == 0

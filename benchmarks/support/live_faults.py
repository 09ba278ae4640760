"""Faults on the real clock: four real processes, with the link through a loopback proxy."""

import math
import os
import signal
import time
from pathlib import Path

import numpy as np

from support.live_robot import BIN, LiveRobot, scrape, wait_for
from x2w_runtime.trace import read_trace, trace_path
from x2w_sim.faults.cases import KINDS, Fault
from x2w_sim.faults.verdict import BACK_WITHIN_S, FaultRun
from x2w_sim.link_proxy import LinkProxy
from x2w_sim.snapshot import SceneWatcher, Snapshot

LIVE_KINDS = tuple(kind for kind in KINDS if kind != "frozen camera")
"""The simulator's cameras can't be frozen from outside without its drives."""
SERVER_START_S = 1.0
"""A server is started this long before it is due back."""


class LiveFaults:
    def __init__(self, folder: Path) -> None:
        self._robot, self._flag, self._port = LiveRobot(folder), folder / "nan", 0
        self._start_server()
        self._proxy, self._watcher = LinkProxy(self._port), SceneWatcher(folder, 0)
        self._metrics = ""

    def run(self, fault: Fault) -> FaultRun:
        robot, prompt = self._robot, str(time.monotonic())
        self._metrics = robot.start_runtime(self._proxy.address, prompt)
        robot.go()
        wait_for(lambda: scrape(self._metrics).get("x2w_state running"), "running")
        sent = self._proxy.bytes_up
        violations = self._watch(1.0).limit_violations
        began_at = time.monotonic()
        self._begin(fault, request_bits=8 * (self._proxy.bytes_up - sent) / 10)
        is_server_gone = "server" not in robot.processes
        self._watch(fault.duration_s - SERVER_START_S * is_server_gone)
        if is_server_gone:
            self._start_server()
        speed = float(np.abs(self._watch(0).drive_velocities).max())
        self._end(prompt)
        ended_at = time.monotonic()
        self._watch(BACK_WITHIN_S + 0.2)
        go_at = time.monotonic() if scrape(self._metrics)["x2w_state waiting"] else None
        if go_at:
            robot.go()
        violations = self._watch(0.8).limit_violations - violations
        robot.end("runtime")
        trace = read_trace(trace_path(robot.folder / "run.json"))
        return FaultRun(fault, began_at, ended_at, go_at, trace, speed, violations)

    def close(self) -> None:
        self._watcher.close()
        self._proxy.close()
        self._robot.close()

    def _start_server(self) -> None:
        os.environ["X2W_NAN_FLAG"] = str(self._flag)
        self._flag.unlink(missing_ok=True)
        options = ("--ckpt", f"python://{Path(__file__).parent}/waving_policy.py:WavingPolicy")
        address = self._robot.start("server", BIN / "policy-server", *options, "--listen", f"127.0.0.1:{self._port}")
        self._port = int(address.split(":")[1])

    def _watch(self, seconds: float) -> Snapshot:
        """The first snapshot that the simulator takes after this long."""
        until, watcher = time.monotonic() + seconds, self._watcher
        while watcher.look() is None or time.monotonic() < until:
            time.sleep(0.02)
        watcher.snapshots.clear()
        wait_for(watcher.look, "a snapshot")
        return watcher.snapshots[-1]

    def _begin(self, fault: Fault, request_bits: float) -> None:
        proxy, robot = self._proxy, self._robot
        match fault.kind:
            case "delay":
                proxy.delay_s = fault.round_trip_s / 2
            case "throttling":
                proxy.bits_per_s = (request_bits + 8 * 5000) / fault.round_trip_s  # a chunk is 5000 bytes
            case "reset":
                proxy.reset()
            case "blackout":
                proxy.blackout = True
            case "killed server" | "restarted server":
                robot.end("server", kill=True)
            case "frozen server":
                robot.processes["server"].send_signal(signal.SIGSTOP)
            case "corrupt reply":
                proxy.garble_replies = True
            case "non-finite reply":
                self._flag.touch()
            case "killed runtime":
                robot.end("runtime", kill=True)

    def _end(self, prompt: str) -> None:
        proxy, robot = self._proxy, self._robot
        proxy.delay_s, proxy.bits_per_s, proxy.blackout, proxy.garble_replies = 0.0, math.inf, False, False
        self._flag.unlink(missing_ok=True)
        robot.processes["server"].send_signal(signal.SIGCONT)
        if "runtime" not in robot.processes:
            self._metrics = robot.start_runtime(proxy.address, prompt)

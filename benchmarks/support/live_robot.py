"""The simulator and the controller as real processes, and the means to start others beside them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from x2w_proto.modes import Request
from x2w_proto.operator_socket import ask
from x2w_sim.seeds import TEST

BIN = Path(sys.executable).parent
PATIENCE_S = 20


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what} did not happen")
        time.sleep(0.02)


def scrape(url: str) -> dict[str, float]:
    with build_opener(ProxyHandler({})).open(url) as page:
        families = text_string_to_metric_families(page.read().decode())
    return {" ".join([each.name, *each.labels.values()]): each.value for family in families for each in family.samples}


class LiveRobot:
    def __init__(self, folder: Path) -> None:
        self.folder, self.processes = folder, dict[str, subprocess.Popen[str]]()
        self.start("simulator", BIN / "x2w", "sim", "--task", "fold", "--seed", TEST[0])
        self.start("controller", BIN / "x2w-controller")

    def start(self, name: str, *command: object) -> str:
        """Returns the last word of its first line, which it prints when it is ready."""
        environment = os.environ | {"X2W_RUN_DIR": str(self.folder), "X2W_FLIGHT_DIR": str(self.folder)}
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                list(map(str, command)), stdout=subprocess.PIPE, stderr=log, text=True, env=environment
            )
        self.processes[name] = process
        if not (line := process.stdout.readline()):
            raise RuntimeError(f"the {name} did not start: {(self.folder / f'{name}.log').read_text()}")
        return line.split()[-1]

    def start_runtime(self, server: str, prompt: str) -> str:
        """Returns the URL of its metrics."""
        options = (
            "--server",
            server,
            "--prompt",
            prompt,
            "--metrics",
            "127.0.0.1:0",
            "--report",
            self.folder / "run.json",
        )
        return self.start("runtime", BIN / "x2w-runtime", *options)

    def go(self) -> None:
        wait_for(lambda: ask(self.folder, Request.GO).mode == "running", "the go")

    def end(self, name: str, *, kill: bool = False) -> None:
        with self.processes.pop(name) as process:
            process.kill() if kill else process.terminate()
            process.communicate()

    def close(self) -> None:
        for name in ("runtime", "server", "controller", "simulator"):
            if name in self.processes:
                self.end(name, kill=name == "server")

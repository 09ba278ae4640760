"""The installed commands, as real processes. Deadlines here only end a hang: nothing is timed."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent
PATIENCE_S = 180


class Shell:
    """Commands that share a private run folder and flight folder."""

    def __init__(self, folder):
        self.folder, self.run_dir, self.flights = folder, folder / "run", folder / "flights"
        self._environment = os.environ | {"X2W_RUN_DIR": str(self.run_dir), "X2W_FLIGHT_DIR": str(self.flights)}
        self._started = []

    def start(self, command, *arguments, **environment):
        process = subprocess.Popen(
            [BIN / command, *map(str, arguments)],
            cwd=self.folder,
            env=self._environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._started.append(process)
        return process

    def serve(self, command, *arguments):
        process = self.start(command, *arguments)
        process.first_line = process.stdout.readline()
        assert process.first_line, process.stderr.read()
        return process

    def run(self, command, *arguments, **environment):
        process = self.start(command, *arguments, **environment)
        stdout, stderr = process.communicate(timeout=PATIENCE_S)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def status(self):
        result = self.run("x2w", "status", "--json")
        return json.loads(result.stdout) if result.returncode == 0 else {}

    def close(self):
        for process in reversed(self._started):
            with process:
                process.kill()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def processes_of_session(leader):
    """Those that still run, of all that `leader` and its descendants started."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, session = stat.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(session) == leader.pid and state != "Z":
            found.append(int(stat.parent.name))
    return found

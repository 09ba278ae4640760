"""Starts an installed unit's own command and environment, and listens as systemd would. It sandboxes nothing."""

import os
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

from cli.processes import PATIENCE_S

INSTALLER = Path(__file__).parents[2] / "deploy/install.py"
UNITS = ("x2w-controller.service", "x2w-runtime.service", "x2w-policy-server.service")


def install(root, *arguments):
    command = [sys.executable, INSTALLER, *arguments, "--root", root, "--venv", sys.prefix]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def settings(root, unit):
    folder, found = root / "etc/systemd/system", {}
    text = (folder / unit).read_text() + (folder / "x2w-.service.d/common.conf").read_text()
    for key, value in re.findall(r"(?m)^(\w+)=(.*)$", text):
        found.setdefault(key, []).append(value)
    return {key: " ".join(values) for key, values in found.items()}


class Service:
    def __init__(self, root, unit):
        self.settings = settings(root, unit)

        def rooted(text):
            return re.sub(r"(?<![\w/.])/(run|etc|var)/", rf"{root}/\1/", text)

        config = re.findall(r"(?m)^\w+=.*$", Path(rooted(self.settings["EnvironmentFile"])).read_text())
        pairs = (rooted(each).partition("=") for each in self.settings["Environment"].split() + config)
        environment = {name: value for name, _, value in pairs}
        environment.pop("NUMBA_CACHE_DIR", None)  # an empty cache would cost half a minute
        for name in self.settings.get("UnsetEnvironment", "").split():
            environment.pop(name, None)
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind("")
        environment |= {
            "PATH": os.environ["PATH"],
            "NOTIFY_SOCKET": "@" + self._socket.getsockname()[1:].decode(),
            "WATCHDOG_USEC": str(int(self.settings["WatchdogSec"]) * 10**6),
        }
        command = re.sub(r"\$(\w+)", lambda name: environment.get(name[1], ""), rooted(self.settings["ExecStart"]))
        self.process = subprocess.Popen(shlex.split(command), env=environment, cwd="/", stdin=subprocess.DEVNULL)

    def hear(self, within_s=PATIENCE_S):
        self._socket.settimeout(within_s)
        try:
            return self._socket.recv(100).decode()
        except TimeoutError:
            return None

    def stops_cleanly(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_S) in (0, int(self.settings.get("SuccessExitStatus", 0)))

    def close(self):
        with self.process, self._socket:
            self.process.kill()

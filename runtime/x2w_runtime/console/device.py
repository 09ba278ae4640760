"""The console from the runtime's side. Its server is a process of its own, so no viewer can take the loop's GIL."""

import math
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from x2w_hw.cameras import CameraFrame
from x2w_hw.operator.device import Reading
from x2w_hw.profile import Profile
from x2w_proto.arrays import Array
from x2w_runtime.console.feed import Feed
from x2w_runtime.console.inbox import Inbox, Report
from x2w_runtime.console.launch import NAME, Launch
from x2w_runtime.console.site import open_site
from x2w_runtime.view import View

MAX_REPORT_BYTES = 16384
RESTART_S = 0.5


class Console:
    name = NAME
    is_essential = False

    def __init__(self, address: str, certs: Path | None, profile: Profile, run_dir: Path) -> None:
        """Returns at once. A browser that comes before the server is up is kept waiting."""
        self._site, self._listener = open_site(address, certs)
        self.url = self._site.url
        self._profile, self._run_dir = profile, run_dir
        self._feed, self._inbox = Feed(profile.camera_names), Inbox()
        self._reports, self._servers_end = socket.socketpair(type=socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self._server: subprocess.Popen[bytes] | None = None
        self._closing, self._problem = threading.Event(), ""
        self._keeper = threading.Thread(target=self._keep_server, name=NAME, daemon=True)
        self._keeper.start()

    def show(self, view: View, frames: Mapping[str, CameraFrame]) -> None:
        self._feed.show(time.monotonic(), view, frames)

    def read(self, now: float) -> Reading:
        with suppress(BlockingIOError):
            while True:
                self._inbox.add(Report.model_validate_json(self._reports.recv(MAX_REPORT_BYTES)))
        reading = self._inbox.read(now)
        return Reading(-math.inf, problem=problem) if (problem := self._problem) else reading

    def follow(self, action: Array, has_control: bool) -> None:
        """A page has nothing that tracks the robot."""

    def close(self) -> None:
        self._closing.set()
        if self._server:
            self._server.kill()
        self._keeper.join()
        for each in (self._listener, self._reports, self._servers_end):
            each.close()

    def _keep_server(self) -> None:
        while not self._closing.is_set():
            with suppress(OSError):
                self._feed_one_server()
            self._problem = "its server has ended, and is being restarted"
            self._closing.wait(RESTART_S)

    def _feed_one_server(self) -> None:
        ours, theirs = socket.socketpair()
        launch = Launch(
            site=self._site,
            run_dir=self._run_dir,
            hands=self._profile.layout.hands,
            cameras=self._profile.camera_names,
            has_base=self._profile.base is not None,
            parent_pid=os.getpid(),
            sockets=(self._listener.fileno(), theirs.fileno(), self._servers_end.fileno()),
        )
        with ours, theirs, _spawn(launch) as server:
            theirs.close()
            self._server = server
            try:
                while not self._closing.is_set() and (request := ours.recv(1)):
                    self._problem = ""
                    ours.sendall(self._feed.update(time.monotonic(), request))
            finally:
                server.kill()


def _spawn(launch: Launch) -> subprocess.Popen[bytes]:
    server = subprocess.Popen(
        [sys.executable, "-P", "-m", "x2w_runtime.console.server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        pass_fds=launch.sockets,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        process_group=0,  # out of reach of the terminal's Ctrl-C, so its stop works until the runtime has ended
    )
    assert server.stdin is not None
    with server.stdin:
        server.stdin.write(launch.model_dump_json().encode())
    return server

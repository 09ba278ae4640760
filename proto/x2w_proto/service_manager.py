"""Tells systemd that a loop is ready, and that it still turns. Outside a unit it does nothing."""

import math
import os
import socket
from contextlib import suppress
from pathlib import Path

from x2w_proto.run_folder import socket_mode

FEEDS_PER_TIMEOUT = 4


class Watchdog:
    """Has no thread or timer of its own, so a loop that hangs falls silent."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")  # so that no child process speaks for this one
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) if address else None
        self._every_s = float(os.environ.pop("WATCHDOG_USEC", "inf")) / 1e6 / FEEDS_PER_TIMEOUT
        self._due_at, self._message = -math.inf if address else math.inf, b"READY=1"

    def feed(self, now: float) -> None:
        """Call it on every turn of the loop. The first says that the service is ready. It never blocks."""
        if now >= self._due_at and self._socket:
            with suppress(OSError):
                self._socket.sendto(self._message, self._address)
                self._due_at, self._message = now + self._every_s, b"WATCHDOG=1"

    def allow(self, seconds: int) -> None:
        """For the work that follows the loop's last turn."""
        if self._socket:
            with suppress(OSError):
                self._socket.sendto(f"WATCHDOG_USEC={seconds * 10**6}".encode(), self._address)


def kept_from_journal(secret: str, path: Path) -> str:
    """What to print. A service's output is read more widely than its sockets, so there it is a file's name."""
    output = os.fstat(1)
    if os.environ.get("JOURNAL_STREAM") != f"{output.st_dev}:{output.st_ino}":
        return secret
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        path.chmod(socket_mode(path.parent))
        print(secret, file=file)
    return f"see {path}"

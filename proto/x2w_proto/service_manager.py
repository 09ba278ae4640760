"""Tells systemd that a loop is ready, and that it still turns. Outside a unit it does nothing."""

import math
import os
import socket
from contextlib import suppress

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

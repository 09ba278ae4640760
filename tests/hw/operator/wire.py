"""A device at the far end of a pseudo-terminal, whose port is a link that comes and goes as udev's does."""

import os
import select
import threading
import time
import tty
from contextlib import suppress

PATIENCE_S = 60


def until(condition):
    """The deadline only ends a hang."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


class Wire:
    def __init__(self, port):
        self.port, self.lock, self._far, self._thread = port, threading.RLock(), None, None

    def plug(self):
        self._far, self._near = os.openpty()
        tty.setraw(self._near)
        os.set_blocking(self._far, False)
        self.port.symlink_to(os.ttyname(self._near))
        self._is_plugged, self._thread = True, threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def unplug(self):
        if self._thread:
            self._is_plugged = False
            self._thread.join()
            self.port.unlink()
            os.close(self._far)
            os.close(self._near)
            self._thread = None

    def send(self, data):
        with suppress(BlockingIOError):  # nobody reads
            os.write(self._far, data)

    def heard(self, data):
        """With nothing, at least every 5 ms."""

    def _serve(self):
        while self._is_plugged:
            data = os.read(self._far, 4096) if select.select([self._far], [], [], 0.005)[0] else b""
            with self.lock:
                self.heard(data)

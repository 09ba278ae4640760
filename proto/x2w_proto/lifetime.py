"""How a process comes to end."""

import ctypes
import os
import signal

EXIT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def end_with_parent(parent_pid: int) -> None:
    """For a child: get SIGTERM when the thread that started it ends, so that not even SIGKILL leaves it behind."""
    _prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != parent_pid:
        os._exit(1)


class ExitRequest:
    """Notes a signal to exit, so that a loop can end at a moment of its own choosing."""

    def __init__(self) -> None:
        self.made = False
        for number in EXIT_SIGNALS:
            signal.signal(number, self._note)

    def _note(self, *_: object) -> None:
        self.made = True

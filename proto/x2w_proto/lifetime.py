"""How a process comes to end."""

import ctypes
import os
import signal

EXIT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def exit_signals() -> list[int]:
    """Without SIGHUP under nohup."""
    return [each for each in EXIT_SIGNALS if each == signal.SIGINT or signal.getsignal(each) != signal.SIG_IGN]


def end_with_parent(parent_pid: int, number: int = signal.SIGTERM) -> None:
    """For a child: get this signal when the thread that started it ends, so that not even SIGKILL leaves it behind."""
    _prctl(PR_SET_PDEATHSIG, number)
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

"""Whether a socket has anything to read."""

import select
import socket
from collections.abc import Callable
from functools import partial


def readiness(watched: socket.socket) -> Callable[[], object]:
    """True if a read would not block. Asking costs a fraction of the exception that an empty read raises."""
    poll = select.poll()
    poll.register(watched, select.POLLIN)
    return partial(poll.poll, 0)

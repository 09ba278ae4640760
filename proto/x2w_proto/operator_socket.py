"""How any local terminal reaches the controller, with no runtime between: one datagram each way.

Nothing here needs NumPy, whose import would delay `x2w stop`.
"""

import json
import socket
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from x2w_proto.errors import X2WError
from x2w_proto.modes import Request
from x2w_proto.run_folder import OPERATOR

ANSWER_TIMEOUT_S = 2.0
MAX_BYTES = 4096
WORDS = {request.name.encode(): request for request in Request if request is not Request.EXIT}


class Answer(NamedTuple):
    """The controller's state just after the request."""

    mode: str
    cause: str
    limit: str
    at_rest: bool
    runtime_connected: bool
    exiting: bool
    ticks: int
    overruns: int
    refusal: str


class OperatorSocket:
    """The controller's end. No call blocks. Open it only while holding the controller's `Listener`."""

    def __init__(self, run_dir: Path) -> None:
        self._path = OPERATOR.path(run_dir)
        self._path.unlink(missing_ok=True)
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.bind(str(self._path))
        self._path.chmod(0o600)
        self._sender = None

    def receive(self) -> Request | None:
        try:
            word, self._sender = self._socket.recvfrom(MAX_BYTES)
        except BlockingIOError:
            return None
        return WORDS.get(word)

    def answer(self, answer: Answer) -> None:
        if self._sender:
            with suppress(OSError):
                self._socket.sendto(json.dumps(answer).encode(), self._sender)

    def close(self) -> None:
        self._socket.close()
        self._path.unlink(missing_ok=True)


def tell(run_dir: Path, request: Request) -> None:
    """Without waiting, or knowing whether anyone heard."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as sender, suppress(OSError):
        sender.sendto(request.name.encode(), str(OPERATOR.path(run_dir)))


def ask(run_dir: Path, request: Request) -> Answer:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.settimeout(ANSWER_TIMEOUT_S)
        sender.bind("")  # an address of the kernel's choosing, for the answer
        try:
            sender.connect(str(OPERATOR.path(run_dir)))
            sender.send(request.name.encode())
            return Answer(*json.loads(sender.recv(MAX_BYTES)))
        except OSError as error:
            raise X2WError(
                f"no controller answers in {run_dir} ({error.strerror or error}). Give it the controller's --run-dir.\n"
                "If the robot is moving, use its hardware emergency stop."
            ) from error

"""Keeps a device open through unplugging. To open or close one can block, so a thread does both."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

from x2w_proto.errors import InputError

RETRY_S = 0.25
CLOSE_S = 2.0


class Closable(Protocol):
    def close(self) -> None: ...


Handle = TypeVar("Handle", bound=Closable)


class Replug(Generic[Handle]):
    """`connect` raises an InputError that names the cause. That of the first call reaches the caller."""

    def __init__(self, connect: Callable[[], Handle]) -> None:
        self._connect, self._dropped, self._closing = connect, threading.Event(), threading.Event()
        self.handle: Handle | None = connect()
        self.problem = ""
        """Why there is no handle."""
        self._thread = threading.Thread(target=self._keep, args=(self.handle,), name="replug", daemon=True)
        self._thread.start()

    def drop(self, problem: str) -> None:
        self.problem, self.handle = problem, None
        self._dropped.set()

    def close(self) -> None:
        self._closing.set()
        self.drop("it was closed")
        self._thread.join(CLOSE_S)

    def _keep(self, handle: Handle | None) -> None:
        while handle is not None:
            if not self._closing.is_set():
                self._dropped.wait()
                self._dropped.clear()
            with suppress(OSError):
                handle.close()
            self.handle = handle = self._reconnect()

    def _reconnect(self) -> Handle | None:
        while not self._closing.wait(RETRY_S):
            try:
                return self._connect()
            except InputError as error:
                self.problem = str(error)
        return None

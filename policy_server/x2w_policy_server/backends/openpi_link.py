"""A client of openpi's policy server: one MessagePack observation out, one map with `actions` back."""

import socket
import struct
from contextlib import ExitStack
from typing import Any

from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

from x2w_policy_server.backends.mapped_policy import Observation
from x2w_policy_server.packing import pack, unpack
from x2w_proto.address import loopback_address
from x2w_proto.errors import X2WError

CONNECT_TIMEOUT_S = 3.0
SEND_TIMEOUT_S = 5
CLOSE_TIMEOUT_S = 0.1
FIRST_REPLY_TIMEOUT_S = 300.0
"""JAX compiles the model in a server's first inference."""
REPLY_TIMEOUT_S = 5.0
MAX_REPLY_BYTES = 16 << 20
MAX_ERROR_CHARACTERS = 500


class OpenpiLink:
    """After any failure it drops its connection, so that a late reply can't pass for the next request's."""

    def __init__(self, address: str) -> None:
        self._host, self._port = loopback_address(address, "openpi://")
        self._address = f"{self._host}:{self._port}"
        self._opened = ExitStack()
        self.name = f"the openpi server at {self._address}"
        self._connection: ClientConnection | None = None
        self._has_answered = False

    def open(self, failure: type[X2WError] = X2WError) -> ClientConnection:
        try:
            # With a socket of our own, no proxy or redirect can lead away from this machine.
            link = socket.create_connection((self._host.strip("[]"), self._port), CONNECT_TIMEOUT_S)
            self._opened.enter_context(link).settimeout(None)
            link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", SEND_TIMEOUT_S, 0))
            # No pings: the server can't answer them while it infers.
            connecting = connect(
                f"ws://{self._address}",
                sock=link,
                proxy=None,
                compression=None,
                ping_interval=None,
                open_timeout=CONNECT_TIMEOUT_S,
                close_timeout=CLOSE_TIMEOUT_S,
                max_size=MAX_REPLY_BYTES,
            )
            self._connection = self._opened.enter_context(connecting)
            self._connection.recv(CONNECT_TIMEOUT_S)  # the server speaks first, with metadata of no fixed form
        except (OSError, WebSocketException) as error:
            self.close()
            raise failure(
                f"no openpi server answers at {self._address} ({error}).\n"
                "Start openpi's scripts/serve_policy.py and let it load, or correct the port."
            ) from error
        return self._connection

    def close(self) -> None:
        self._opened.close()
        self._connection = None

    def act(self, observation: Observation, noise_seed: int) -> Any:
        """The protocol has no place for the seed."""
        try:
            actions = self._actions_in(self._exchange(pack(observation)))
        except X2WError:
            self.close()
            raise
        self._has_answered = True
        return actions

    def _exchange(self, message: bytes) -> str | bytes:
        if self._connection and self._connection.close_code is not None:  # the server left between two requests
            self.close()
        connection = self._connection or self.open()
        timeout_s = REPLY_TIMEOUT_S if self._has_answered else FIRST_REPLY_TIMEOUT_S
        try:
            connection.send(message)
            return connection.recv(timeout_s)
        except TimeoutError as error:
            raise X2WError(f"{self.name} did not answer within {timeout_s:g} s. See its log.") from error
        except ConnectionClosed as error:
            raise X2WError(f"{self.name} closed the connection ({error}). See its log.") from error

    def _actions_in(self, reply: str | bytes) -> Any:
        if isinstance(reply, str):
            raise X2WError(
                f"{self.name} failed: {_exception_in(reply)}\n"
                "Check the mapping's keys, sizes and layouts against the policy's inputs. Its log has the traceback."
            )
        try:
            fields = unpack(reply)
        except ValueError as error:
            raise X2WError(f"{self.name} sent a reply that is not openpi's MessagePack: {error}") from error
        if not isinstance(fields, dict) or "actions" not in fields:
            found = list(fields) if isinstance(fields, dict) else f"a {type(fields).__name__}"
            raise X2WError(f'{self.name} replied with {found}, but a map with "actions" is expected.')
        return fields["actions"]


def _exception_in(traceback: str) -> str:
    """What follows the last frame, whose lines are indented."""
    lines = traceback.strip().splitlines()
    last_frame = max((number for number, line in enumerate(lines) if line.startswith('  File "')), default=0)
    return " ".join(line for line in lines[last_frame:] if not line.startswith(" "))[:MAX_ERROR_CHARACTERS]

"""The link's failures, against a scripted server. `tests/peers` has openpi's own serialisation."""

import queue
import socket
import threading
from contextlib import suppress

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from policy_server.backends.toy import write_mapping
from x2w_policy_server.backends import openpi_link
from x2w_policy_server.backends.sources import load_foreign
from x2w_policy_server.packing import pack, unpack
from x2w_proto.errors import InputError, X2WError

TRACEBACK = """Traceback (most recent call last):
  File "aloha_policy.py", line 3, in __call__
    base_image = in_images["cam_high"]
KeyError: 'cam_high'
"""


class Server:
    """Gives each observation's number back, unless `script` holds something else to do."""

    def __init__(self):
        self.script, self.connections, self.port = queue.SimpleQueue(), [], 0
        self.start()

    def start(self):
        self._server = serve(self._answer, "127.0.0.1", self.port)
        self.port = self._server.socket.getsockname()[1]
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self):
        for connection in self.connections:
            connection.close()
        self._server.shutdown()

    def _answer(self, connection):
        self.connections.append(connection)
        with suppress(ConnectionClosed):
            connection.send(pack({}))
            for message in connection:
                instead = None if self.script.empty() else self.script.get()(connection)
                connection.send(instead or pack({"actions": np.array([unpack(message)["number"]])}))


@pytest.fixture
def server():
    server = Server()
    yield server
    server.stop()


@pytest.fixture
def ask(server):
    link = openpi_link.OpenpiLink(f"localhost:{server.port}")
    yield lambda number: link.act({"number": number}, 0)[0]
    link.close()


def test_one_connection_serves_every_request_and_ignores_a_proxy(server, ask, monkeypatch):
    monkeypatch.setenv("ws_proxy", f"http://127.0.0.1:{server.port}")
    monkeypatch.setenv("no_proxy", "")
    assert ([ask(1), ask(2)], len(server.connections)) == ([1, 2], 1)


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (lambda _: TRACEBACK, r"failed: KeyError: 'cam_high'\nCheck the mapping"),
        (lambda _: b"\xc1", "not openpi's MessagePack"),
        (lambda _: pack({"action": 1}), r"replied with \['action'\]"),
        (lambda _: pack([1]), "replied with a list"),
        (lambda connection: connection.close(1011), "closed the connection"),
    ],
)
def test_failure_is_named_and_the_next_request_reconnects(server, ask, fault, named):
    server.script.put(fault)
    with pytest.raises(X2WError, match=named):
        ask(1)
    assert ask(2) == 2


def test_only_the_first_reply_may_be_slow_and_a_late_one_never_passes_for_the_next(server, ask, monkeypatch):
    monkeypatch.setattr(openpi_link, "REPLY_TIMEOUT_S", 0.05)
    release = threading.Event()
    server.script.put(lambda _: release.wait(0.2) and None)
    assert ask(1) == 1
    server.script.put(lambda _: release.wait() and None)
    with pytest.raises(X2WError, match=r"did not answer within 0\.05 s"):
        ask(2)
    release.set()
    monkeypatch.undo()
    assert ask(3) == 3


def test_server_that_restarts_is_found_again(server, ask):
    assert ask(1) == 1
    server.stop()
    with pytest.raises(X2WError, match="openpi server"):
        ask(2)
    server.start()
    assert ask(3) == 3


def test_port_that_is_closed_or_silent_is_refused_at_load(tmp_path, monkeypatch):
    monkeypatch.setattr(openpi_link, "CONNECT_TIMEOUT_S", 0.1)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        for cause in ("refused", "timed out"):
            with pytest.raises(InputError, match=f"no openpi server answers.*{cause}"):
                load_foreign(f"openpi://127.0.0.1:{own.getsockname()[1]}", write_mapping(tmp_path))
            own.listen()


@pytest.mark.parametrize(("address", "named"), [("gpu.invalid:8000", "ssh -L 8000"), ("8000", "HOST:PORT")])
def test_address_must_be_on_loopback(address, named):
    with pytest.raises(InputError, match=named):
        openpi_link.OpenpiLink(address)

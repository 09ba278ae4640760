"""A bad network: a TCP relay on loopback that delays, throttles, stalls, resets or garbles."""

import queue
import socket
import struct
import threading
import time
from contextlib import suppress

PIECE_BYTES = 4096
POLL_S = 0.005
ABORT = struct.pack("ii", 1, 0)  # SO_LINGER with no time: closing sends a reset


class LinkProxy:
    """Its attributes may be changed at any time, and apply to each direction."""

    def __init__(self, server_port: int) -> None:
        self.delay_s = 0.0
        self.bits_per_s = float("inf")
        self.blackout = False
        """Nothing passes and nothing is lost, as when TCP retransmits over a link that is down."""
        self.garble_replies = False
        self.bytes_up = 0
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._sockets: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def reset(self) -> None:
        """Abort every connection. New ones are still accepted."""
        self._abort(*list(self._sockets))

    def close(self) -> None:
        self.blackout = False
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.reset()

    def _abort(self, *sockets: socket.socket) -> None:
        for each in sockets:
            self._sockets.discard(each)
            with suppress(OSError):
                each.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, ABORT)
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server = socket.create_connection(("127.0.0.1", self._server_port))
                except OSError:
                    self._abort(client)
                    continue
                self._sockets |= {client, server}
                for source, sink in ((client, server), (server, client)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    pieces: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
                    threading.Thread(target=self._take, args=(source, pieces, source is client), daemon=True).start()
                    threading.Thread(target=self._give, args=(source, sink, pieces), daemon=True).start()

    def _take(self, source: socket.socket, pieces: queue.SimpleQueue[tuple[float, bytes]], is_up: bool) -> None:
        """Gives each piece the time at which its last bit would arrive."""
        sent_at = 0.0
        with suppress(OSError):
            while piece := source.recv(PIECE_BYTES if self.bits_per_s < 1e7 else 16 * PIECE_BYTES):
                self.bytes_up += is_up * len(piece)
                sent_at = max(sent_at, time.monotonic()) + 8 * len(piece) / self.bits_per_s
                garbled = self.garble_replies and not is_up
                pieces.put((sent_at + self.delay_s, piece[::-1] if garbled else piece))
        pieces.put((0.0, b""))

    def _give(self, source: socket.socket, sink: socket.socket, pieces: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        with suppress(OSError):
            while True:
                due_at, piece = pieces.get()
                if (early_s := due_at - time.monotonic()) > 0:
                    time.sleep(early_s)
                while self.blackout:
                    time.sleep(POLL_S)
                if not piece:
                    break
                sink.sendall(piece)
        self._abort(source, sink)

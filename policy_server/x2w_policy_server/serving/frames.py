"""Length-prefixed messages on a Unix socket: between the server and a worker, or its administrator."""

import asyncio
from io import BufferedIOBase
from typing import Any

from x2w_policy_server.packing import pack, unpack

HEADER_BYTES = 4


def frame(message: object) -> bytes:
    body = pack(message)
    return len(body).to_bytes(HEADER_BYTES) + body


def read_frame(stream: BufferedIOBase) -> Any:
    """None once the other end has closed."""
    body = stream.read(int.from_bytes(stream.read(HEADER_BYTES)))
    return unpack(body) if body else None


async def receive_frame(reader: asyncio.StreamReader) -> Any:
    return unpack(await reader.readexactly(int.from_bytes(await reader.readexactly(HEADER_BYTES))))

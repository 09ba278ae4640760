"""openpi, for the transport benchmark.

The client, the resize and the serialisation are openpi's. Its server is not published as a package, so a bare
WebSocket loop stands in for it, with the same library and settings and none of its transforms.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import websockets.asyncio.server
from openpi_client import image_tools, msgpack_numpy
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from PIL import Image

from support.transport_turn import CAMERAS, MODEL_SIDE, STATE, Ask, as_model_input, no_op_policy, take_turns


def fit(frame: np.ndarray, **options: int) -> np.ndarray:
    return image_tools.resize_with_pad(frame, MODEL_SIDE, MODEL_SIDE, **options)


ON_THE_ROBOT = {
    "720p, raw": lambda frame: frame,
    "its resize, raw": fit,
    "its resize (nearest), raw": lambda frame: fit(frame, method=Image.Resampling.NEAREST),
}


def serve(set_up: str, port: int, on_ready: Callable[[], None]) -> None:
    async def answer(connection: websockets.asyncio.server.ServerConnection) -> None:
        packer = msgpack_numpy.Packer()
        await connection.send(packer.pack({}))  # the client waits for metadata
        async for message in connection:
            observation = msgpack_numpy.unpackb(message)
            images = [as_model_input(fit(observation[name])) for name in CAMERAS]
            await connection.send(packer.pack({"actions": no_op_policy(images, observation["prompt"])}))

    async def listen() -> None:
        async with websockets.asyncio.server.serve(answer, "127.0.0.1", port, compression=None, max_size=None):
            on_ready()
            await asyncio.Event().wait()

    asyncio.run(listen())


@contextmanager
def connect(set_up: str, port: int) -> Iterator[Ask]:
    client, prepare = WebsocketClientPolicy("127.0.0.1", port), ON_THE_ROBOT[set_up]

    def ask(frames: np.ndarray, prompt: str) -> np.ndarray:
        images = {name: prepare(frame) for name, frame in zip(CAMERAS, frames, strict=True)}
        return client.infer(images | {"state": STATE, "prompt": prompt})["actions"]

    try:
        yield ask
    finally:
        client._ws.close()  # it has no method for this, and its open socket's thread would keep the process alive


if __name__ == "__main__":
    take_turns(serve, connect)

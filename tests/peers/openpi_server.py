"""openpi's protocol with openpi-client's own serialisation. It runs in that package's environment.

openpi's server is not published as a package, so this loop stands in for it. Its policy takes ALOHA's keys. Each action
is its state plus 0.01 a row, plus the red of the top camera's last pixel in thousandths, plus the prompt's length.
"""

import asyncio
import traceback

import numpy as np
from openpi_client import msgpack_numpy
from websockets.asyncio.server import serve

ROWS = 50


def infer(observation):
    images = [observation["images"][name] for name in ("cam_high", "cam_left_wrist", "cam_right_wrist")]
    if any((image.dtype, image.shape) != (np.uint8, (3, 224, 224)) for image in images):
        raise ValueError(f"expected channels first, but got {images[0].shape}")
    shift = images[0][0, -1, -1] / 1000 + len(observation["prompt"])
    return {"actions": observation["state"] + 0.01 * np.arange(ROWS)[:, None] + shift}


async def answer(connection):
    packer = msgpack_numpy.Packer()
    await connection.send(packer.pack({"reset_pose": np.zeros(6)}))
    async for message in connection:
        try:
            reply = infer(msgpack_numpy.unpackb(message))
        except Exception:
            await connection.send(traceback.format_exc())
            await connection.close(1011)
            return
        await connection.send(packer.pack(reply | {"server_timing": {"infer_ms": np.float32(1.5)}}))


async def main():
    async with serve(answer, "127.0.0.1", 0, compression=None, max_size=None) as server:
        print(server.sockets[0].getsockname()[1], flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())

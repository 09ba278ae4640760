"""What the runtime shows, on its way to the console's server, which asks for each update.

An update is a row of parts, each after its length: the view, then a picture or nothing for each camera.
"""

import asyncio
import json
import struct
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np
import simplejpeg

from x2w_hw.cameras import CameraFrame
from x2w_proto.arrays import Image
from x2w_runtime.view import View

LIVE_FOR_S = 0.5
"""An older view or picture is not shown."""
MAX_SIDE = 640
JPEG_QUALITY = 75
LENGTH = struct.Struct("<I")
VIEW_ONLY, WITH_PICTURES = b"v", b"p"


def encode(image: Image) -> bytes:
    """Both calls release the GIL. Pillow's encoder would keep it."""
    if (scale := MAX_SIDE / max(image.shape[:2])) < 1:
        image = np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    return simplejpeg.encode_jpeg(np.ascontiguousarray(image), JPEG_QUALITY, "RGB", "422")


class Feed:
    """The command loop replaces one value, and another thread does the work."""

    def __init__(self, cameras: Sequence[str]) -> None:
        self._cameras = cameras
        self._shown: tuple[float, View, Mapping[str, CameraFrame]] | None = None
        self._sent: dict[str, float] = {}

    def show(self, view: View, frames: Mapping[str, CameraFrame]) -> None:
        self._shown = time.monotonic(), view, dict(frames)

    def update(self, request: bytes) -> bytes:
        shown = self._shown
        view, frames = shown[1:] if shown and time.monotonic() - shown[0] <= LIVE_FOR_S else (None, {})
        parts = [json.dumps(view and asdict(view), default=np.generic.item).encode()]
        for name in self._cameras:
            frame = frames.get(name)
            if frame and request == WITH_PICTURES and frame.captured_at != self._sent.get(name):
                self._sent[name] = frame.captured_at
                parts.append(encode(frame.image))
            else:
                parts.append(b"")
        return b"".join(LENGTH.pack(len(part)) + part for part in parts)


async def read_update(stream: asyncio.StreamReader, camera_count: int) -> tuple[dict[str, Any] | None, list[bytes]]:
    parts = []
    for _ in range(1 + camera_count):
        parts.append(await stream.readexactly(*LENGTH.unpack(await stream.readexactly(LENGTH.size))))
    return json.loads(parts[0], parse_constant=lambda _: None), parts[1:]  # a browser's JSON has no NaN

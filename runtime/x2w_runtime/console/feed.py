"""What the runtime shows, on its way to the console's server, which asks for each update.

An update has two parts: the view, and the pictures. Those have a part for each camera, which is empty unless it is
live. Each part follows its length.
"""

import asyncio
import json
import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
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
JPEG_QUALITY, SMALL_JPEG_QUALITY = 75, 95
"""A page enlarges a small picture, and its faults with it."""
LENGTH = struct.Struct("<I")
VIEW_ONLY, WITH_PICTURES = b"v", b"p"


def encode(image: Image) -> bytes:
    """Both calls release the GIL. Pillow's encoder would keep it."""
    if (scale := MAX_SIDE / max(image.shape[:2])) < 1:
        image = np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    quality, colours = (SMALL_JPEG_QUALITY, "444") if scale > 2 else (JPEG_QUALITY, "422")
    return simplejpeg.encode_jpeg(np.ascontiguousarray(image), quality, "RGB", colours)


@dataclass
class _Camera:
    captured_at: float = math.nan
    changed_at: float = -math.inf
    jpeg: bytes = b""


class Feed:
    """The command loop replaces one value, and another thread does the work."""

    def __init__(self, cameras: Sequence[str]) -> None:
        self._cameras = {name: _Camera() for name in cameras}
        self._shown: tuple[float, View, Mapping[str, CameraFrame]] | None = None

    def show(self, now: float, view: View, frames: Mapping[str, CameraFrame]) -> None:
        self._shown = now, view, dict(frames)

    def update(self, now: float, request: bytes) -> bytes:
        shown = self._shown
        view, frames = shown[1:] if shown and now - shown[0] <= LIVE_FOR_S else (None, {})
        pictures = []
        for name, camera in self._cameras.items():
            frame = frames.get(name)
            if frame and frame.captured_at != camera.captured_at:
                camera.captured_at, camera.changed_at, camera.jpeg = frame.captured_at, now, b""
            if frame and request == WITH_PICTURES and now - camera.changed_at <= LIVE_FOR_S:
                camera.jpeg = camera.jpeg or encode(frame.image)
                pictures.append(camera.jpeg)
            else:
                pictures.append(b"")
        text = json.dumps(view and asdict(view), default=np.generic.item)
        return _joined([text.encode(), _joined(pictures) if any(pictures) else b""])


async def read_update(stream: asyncio.StreamReader) -> tuple[dict[str, Any] | None, bytes]:
    async def part() -> bytes:
        return await stream.readexactly(*LENGTH.unpack(await stream.readexactly(LENGTH.size)))

    return json.loads(await part(), parse_constant=lambda _: None), await part()  # a browser's JSON has no NaN


def _joined(parts: Sequence[bytes]) -> bytes:
    return b"".join(LENGTH.pack(len(part)) + part for part in parts)

"""One camera's frames to H.264 packets, one for each frame, and those packets to MP4."""

import io
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np

from x2w_proto.arrays import Image
from x2w_proto.contract import CameraSpec

LOSSLESS_FORMAT = "gbrp"
LOSSLESS_UP_TO_PIXELS = 256 * 256
"""A policy sees so small an image as it is, and subsampled colour would smear what it must locate."""
QP = 24
KEYFRAME_INTERVAL = 10  # frames. LeRobot reads at random, and decodes from the last keyframe each time.
# With no frames held back, a journal's every record is whole.
OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "g": str(KEYFRAME_INTERVAL), "threads": "1"}
IDR_SLICE = b"\x00\x00\x01\x65"
HEADERS_WITHIN_BYTES = 2000


def is_lossless(camera: CameraSpec) -> bool:
    """An odd side can't be subsampled."""
    return camera.width * camera.height <= LOSSLESS_UP_TO_PIXELS or bool(camera.width % 2 or camera.height % 2)


def stream_info(camera: CameraSpec, fps: int) -> dict[str, object]:
    """What `meta/info.json` says of a camera's videos."""
    return {
        "video.height": camera.height,
        "video.width": camera.width,
        "video.codec": "h264",
        "video.pix_fmt": LOSSLESS_FORMAT if is_lossless(camera) else "yuv420p",
        "video.fps": fps,
        "video.channels": 3,
        "is_depth_map": False,
        "has_audio": False,
    }


class Encoder:
    def __init__(self, camera: CameraSpec, fps: int) -> None:
        self._is_lossless, self._count = is_lossless(camera), 0
        name, self._format, qp = ("libx264rgb", "rgb24", 0) if self._is_lossless else ("libx264", "yuv420p", QP)
        self._codec = codec = cast(av.VideoCodecContext, av.CodecContext.create(name, "w"))
        codec.width, codec.height, codec.pix_fmt = camera.width, camera.height, self._format
        codec.time_base, codec.framerate, codec.options = Fraction(1, fps), Fraction(fps), OPTIONS | {"qp": str(qp)}
        if not self._is_lossless:  # OpenCV's matrix. A player would guess BT.709 from the size.
            codec.options = codec.options | {"colorspace": "smpte170m", "color_range": "tv"}
        shape = (camera.height, camera.width, 3) if self._is_lossless else (camera.height * 3 // 2, camera.width)
        self._pixels = np.zeros(shape, np.uint8)
        self._frame = av.VideoFrame.from_numpy_buffer(self._pixels, self._format)

    def encode(self, image: Image | None) -> bytes:
        """None repeats the last image, which costs little."""
        if image is not None and self._is_lossless:
            self._pixels[:] = image
        elif image is not None:
            cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420, self._pixels)  # in a fraction of FFmpeg's time
        self._frame.pts, self._count = self._count, self._count + 1
        (packet,) = self._codec.encode(self._frame)
        return bytes(packet)


class Muxer:
    """Frame i is stamped i / fps. The file is whole after `close`."""

    def __init__(self, path: Path, fps: int) -> None:
        self._container, self._period, self._count = av.open(str(path), "w", format="mp4"), Fraction(1, fps), 0

    def add(self, data: bytes) -> None:
        if not self._count:  # the first packet describes the stream
            with av.open(io.BytesIO(data), "r", format="h264") as first:
                self._container.add_stream_from_template(first.streams.video[0], opaque=True).time_base = self._period
        packet = av.Packet(data)
        packet.stream, packet.time_base, packet.duration = self._container.streams[0], self._period, 1
        packet.pts = packet.dts = self._count
        packet.is_keyframe = IDR_SLICE in data[:HEADERS_WITHIN_BYTES]
        self._container.mux(packet)
        self._count += 1

    def close(self) -> None:
        self._container.close()

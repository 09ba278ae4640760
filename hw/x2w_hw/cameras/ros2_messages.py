"""Reads `sensor_msgs/Image` and `CompressedImage` in place. A general codec would copy their megabytes."""

import struct
from collections.abc import Callable
from functools import partial

from x2w_hw.cameras.driver import CameraError
from x2w_hw.cameras.pixels import write_compressed, write_rows
from x2w_proto.arrays import Image

BYTE_ORDERS = {b"\0\0": ">", b"\0\1": "<"}
"""By the first two bytes of plain CDR's four-byte header."""


def read_image(message: bytes, *, compressed: bool) -> tuple[float, Callable[[Image], None]]:
    """The header's stamp in seconds, and what writes the picture as RGB."""
    try:
        fields = _Fields(message)
        stamp_s = fields.number("i") + fields.number("I") / 1e9
        fields.text()  # frame_id
        if compressed:
            red_is_blue = _red_is_blue(fields.text())
            return stamp_s, partial(write_compressed, fields.sequence(), red_is_blue=red_is_blue)
        height, width, encoding = fields.number("I"), fields.number("I"), fields.text()
        fields.number("B")  # is_bigendian, which means nothing to 8-bit pixels
        step = fields.number("I")
        return stamp_s, partial(write_rows, fields.sequence(), encoding, width, height, step)
    except (KeyError, struct.error) as error:
        raise CameraError("a message is not an image in ROS 2's format. Check the publisher's sensor_msgs.") from error


def _red_is_blue(description: str) -> bool:
    """From such as "rgb8; jpeg compressed bgr8", read as image_transport's own subscriber reads it.

    The first name is the picture's before compression. The last is what OpenCV's encoder was given, which takes BGR.
    A bare "jpeg" is an ordinary file.
    """
    original, separator, codec = description.partition(";")
    if "compressedDepth" in codec:
        raise CameraError("its topic carries depth. Name the colour topic.")
    return bool(separator) and original.startswith(("rgb", "bgr")) and "compressed bgr" not in codec


class _Fields:
    """A message's fields in order. Each number starts at a multiple of its size."""

    def __init__(self, message: bytes) -> None:
        self._order, self._body, self._at = BYTE_ORDERS[message[:2]], memoryview(message)[4:], 0

    def number(self, code: str) -> int:
        size = struct.calcsize(self._order + code)
        self._at += -self._at % size + size
        return struct.unpack_from(self._order + code, self._body, self._at - size)[0]

    def sequence(self) -> memoryview:
        length = self.number("I")
        self._at += length
        if self._at > len(self._body):
            raise struct.error("the message is cut short")
        return self._body[self._at - length : self._at]

    def text(self) -> str:
        return bytes(self.sequence()[:-1]).decode(errors="replace")

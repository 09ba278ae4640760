"""From a source's bytes to RGB, written straight into a slot. The size is checked before any pixel is touched."""

import struct
from functools import partial

import cv2
import numpy as np
import simplejpeg

from x2w_hw.cameras.driver import CameraError
from x2w_proto.arrays import Image
from x2w_proto.images import MAX_SCANS, START_OF_SCAN

ENCODINGS: dict[str, tuple[int, int | None]] = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUYV),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUYV),
    "nv12": (1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, cv2.COLOR_YUV2RGB_NV21),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2RGB),
}
"""By their names in ROS: bytes a pixel, and OpenCV's conversion."""
PLANAR = ("nv12", "nv21")
"""These have half as many rows again, of colour, below the rows of brightness."""
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
PNG_SIZE = struct.Struct(">II")


def require_size(width: int, height: int, rgb: Image) -> None:
    if (height, width) != rgb.shape[:2]:
        raise CameraError(
            f"it delivers {width}×{height}, but the profile says {rgb.shape[1]}×{rgb.shape[0]}. "
            "Change `width` and `height`, or the camera's mode."
        )


def write_pixels(pixels: Image, encoding: str, rgb: Image) -> None:
    """`pixels` is rows × columns × bytes a pixel."""
    require_size(pixels.shape[1], len(pixels) * 2 // 3 if encoding in PLANAR else len(pixels), rgb)
    if (conversion := ENCODINGS[encoding][1]) is None:
        rgb[:] = pixels
    else:
        cv2.cvtColor(pixels, conversion, dst=rgb)


def write_rows(data: memoryview, encoding: str, width: int, height: int, step: int, rgb: Image) -> None:
    """`step` is the bytes from one row to the next, padding included."""
    if encoding not in ENCODINGS:
        raise CameraError(f'its encoding is "{encoding[:40]}". Publish one of: {", ".join(ENCODINGS)}.')
    require_size(width, height, rgb)
    depth, rows = ENCODINGS[encoding][0], height * 3 // 2 if encoding in PLANAR else height
    if step < width * depth or len(data) < rows * step:
        raise CameraError(
            f"a frame has {len(data)} bytes in rows of {step}, too few for {width}×{height} in {encoding}. "
            "Check the cable or the publisher."
        )
    write_pixels(np.ndarray((rows, width, depth), np.uint8, data, strides=(step, depth, 1)), encoding, rgb)


def write_compressed(data: memoryview, rgb: Image, *, red_is_blue: bool = False) -> None:
    """A JPEG or a PNG. `red_is_blue` if its encoder was given RGB where it took BGR."""
    try:
        if data[: len(JPEG_START)] == JPEG_START:
            _write_jpeg(data, "BGR" if red_is_blue else "RGB", rgb)
        elif data[: len(PNG_START)] == PNG_START:
            width, height = PNG_SIZE.unpack_from(data, len(PNG_START))
            require_size(width, height, rgb)
            bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
            if bgr is None:
                raise ValueError("not a readable PNG")
            write_pixels(np.asarray(bgr), "rgb8" if red_is_blue else "bgr8", rgb)
        else:
            raise CameraError("its frames are neither JPEG nor PNG. Choose one of those, or raw frames.")
    except (ValueError, KeyError, struct.error) as error:
        raise CameraError(f"a frame is damaged ({error}). Check the cable or the publisher.") from error


def _write_jpeg(jpeg: memoryview, order: str, rgb: Image) -> None:
    codes = np.frombuffer(jpeg, np.uint8)  # `bytes.count` would add a tenth to the cost of decoding
    if np.count_nonzero((codes[:-1] == START_OF_SCAN[0]) & (codes[1:] == START_OF_SCAN[1])) > MAX_SCANS:
        raise CameraError(f"a frame has over {MAX_SCANS} scans, and would take long to decode. Send baseline JPEG.")
    height, width, _, _ = simplejpeg.decode_jpeg_header(jpeg, strict=False)
    require_size(width, height, rgb)
    # Halved colour is repeated and not interpolated, since scaling down for the policy averages it again.
    decode = partial(simplejpeg.decode_jpeg, jpeg, order, fastupsample=True, buffer=rgb)
    try:
        decode()
    except ValueError as error:
        # Many webcams pad their frames. Any other complaint means that part of the picture is missing.
        if "extraneous bytes" not in str(error) or not bytes(jpeg).rstrip(b"\0").endswith(JPEG_END):
            raise
        decode(strict=False)

"""Images as rosbags' codec writes them, and as Pillow compresses them."""

import io
import struct
from contextlib import suppress

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hw.cameras.publisher import compressed_message, raw_message
from hw.cameras.rig import HEIGHT, WIDTH, red_patch, shows_red_patch
from x2w_hw.cameras.driver import CameraError
from x2w_hw.cameras.pixels import ENCODINGS
from x2w_hw.cameras.ros2_messages import read_image

RGB = red_patch()
BT_601 = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112.0], [112.0, -93.786, -18.214]]) / 255


def rows_in(encoding):
    """By each encoding's definition, and not by OpenCV, whose names for them are the trap."""
    planes = dict(zip("rgb", RGB.transpose(2, 0, 1), strict=True)) | {"a": np.full_like(RGB[..., 0], 255)}
    y, u, v = (RGB @ BT_601.T + (16, 128, 128)).round().astype(np.uint8).transpose(2, 0, 1)
    if encoding.startswith("bayer"):
        mosaic = np.empty_like(y)
        for (row, column), colour in zip(np.ndindex(2, 2), encoding[6:10], strict=True):
            mosaic[row::2, column::2] = planes[colour][row::2, column::2]
        return mosaic
    if encoding.startswith("nv"):
        colour = np.dstack((u, v) if encoding == "nv12" else (v, u))[::2, ::2]
        return np.vstack([y, colour.reshape(-1, WIDTH)])
    if encoding in ("uyvy", "yuv422"):
        return np.dstack([u[:, ::2], y[:, ::2], v[:, ::2], y[:, 1::2]])
    if encoding in ("yuyv", "yuv422_yuy2"):
        return np.dstack([y[:, ::2], u[:, ::2], y[:, 1::2], v[:, ::2]])
    return np.dstack([planes[colour] for colour in encoding.removesuffix("8")])


def compress(picture=RGB, codec="JPEG"):
    file = io.BytesIO()
    PIL.Image.fromarray(picture).save(file, codec)
    return file.getvalue()


def picture_of(message, compressed=False):
    rgb = np.zeros_like(RGB)
    stamp_s, write = read_image(message, compressed=compressed)
    write(rgb)
    assert stamp_s == 12.5
    return rgb


@pytest.mark.parametrize("encoding", [each for each in ENCODINGS if each != "mono8"])
@pytest.mark.parametrize(("padding", "little_endian"), [(0, True), (5, False)])
def test_red_stays_red_in_every_raw_encoding(encoding, padding, little_endian):
    assert shows_red_patch(picture_of(raw_message(rows_in(encoding), encoding, WIDTH, HEIGHT, padding, little_endian)))


def test_grey_fills_all_three_colours():
    assert (picture_of(raw_message(RGB[..., 0], "mono8", WIDTH, HEIGHT, padding=3)) == RGB[..., :1]).all()


@pytest.mark.parametrize("codec", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("description", "file_is_swapped"),
    [
        ("{}", False),
        ("", False),
        ("rgb8; {} compressed bgr8", False),
        ("bgra8; {} compressed bgr8", False),
        ("yuv422; {} compressed ", False),
        ("rgb8; {} compressed rgb8", True),
        ("bgr8; {} compressed rgb8", True),
    ],
)
def test_red_stays_red_in_either_colour_order_of_a_compressed_image(codec, description, file_is_swapped):
    data = compress(RGB[..., ::-1] if file_is_swapped else RGB, codec)
    assert shows_red_patch(picture_of(compressed_message(data, description.format(codec.lower())), compressed=True))


def test_webcams_padding_is_no_damage():
    padded = compress()[:-2] + b"\1" * 40 + b"\xff\xd9" + bytes(9)
    assert shows_red_patch(picture_of(compressed_message(padded, "jpeg"), compressed=True))


def resized_header(data, marker, skip, size):
    at = data.index(marker) + skip
    return data[:at] + size + data[at + len(size) :]


@pytest.mark.parametrize(
    ("data", "description", "complaint"),
    [
        (resized_header(compress(), b"\xff\xc0", 5, struct.pack(">HH", 60000, 60000)), "jpeg", "60000×60000"),
        (resized_header(compress(codec="PNG"), b"IHDR", 4, struct.pack(">II", 60000, 60000)), "png", "60000×60000"),
        (compress() + b"\xff\xda" * 100, "jpeg", "scans"),
        (compress()[:-200], "jpeg", "damaged"),
        (compress()[:-200] + b"\xff\xd9", "jpeg", "damaged"),
        (compress(codec="PNG")[:-100], "png", "damaged"),
        (compress(codec="TIFF"), "rgb8; tiff compressed bgr8", "neither JPEG nor PNG"),
        (b"", "jpeg", "neither JPEG nor PNG"),
        (compress(codec="PNG"), "16UC1; compressedDepth png", "depth"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_compressed_image_that_is_huge_damaged_or_no_picture_is_refused(data, description, complaint):
    with pytest.raises(CameraError, match=complaint):
        picture_of(compressed_message(data, description), compressed=True)


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (raw_message(RGB, "16UC1", WIDTH, HEIGHT), "16UC1.*rgb8"),
        (raw_message(RGB[:-1], "rgb8", WIDTH, HEIGHT), "too few"),
        (raw_message(RGB, "rgba8", WIDTH, HEIGHT), "too few"),
        (raw_message(RGB, "rgb8", HEIGHT, WIDTH), "delivers 90×160"),
        (raw_message(RGB, "rgb8", WIDTH, HEIGHT)[:-1], "not an image"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_raw_image_that_does_not_add_up_is_refused(message, complaint):
    with pytest.raises(CameraError, match=complaint):
        picture_of(message)


@given(at=st.integers(12, 47), byte=st.integers(0, 255))
def test_damage_to_a_raw_images_fields_gives_the_picture_or_a_named_problem(at, byte):
    message = bytearray(raw_message(RGB, "rgb8", WIDTH, HEIGHT))
    message[at] = byte
    with suppress(CameraError):
        assert np.array_equal(picture_of(bytes(message)), RGB)

import numpy as np
import pytest

from x2w_proto.contract import CameraSpec
from x2w_proto.errors import ContractError
from x2w_proto.images import decode_image, prepare_image

SQUARE = CameraSpec(name="head", width=64, height=64)


def test_wide_red_frame_stays_red_and_is_centred_unsquashed():
    frame = np.full((720, 1280, 3), (255, 0, 0), np.uint8)
    pixels = decode_image(prepare_image(frame, SQUARE, 90), SQUARE)
    assert np.flatnonzero(pixels[:, 32, 0] > 128).tolist() == list(range(14, 50))
    assert pixels[32, 32] == pytest.approx([255, 0, 0], abs=3)


def test_image_of_another_size_or_format_is_refused():
    jpeg = prepare_image(np.zeros((8, 8, 3), np.uint8), CameraSpec(name="head", width=96, height=64), 90)
    with pytest.raises(ContractError, match="96×64"):
        decode_image(jpeg, SQUARE)
    with pytest.raises(ContractError, match="not a readable JPEG"):
        decode_image(b"text", SQUARE)
    with pytest.raises(ContractError, match="float64"):
        prepare_image(np.zeros((8, 8, 3)), SQUARE, 90)

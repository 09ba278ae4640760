import numpy as np
import pytest
import simplejpeg
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageOps

from x2w_proto.contract import CameraSpec, Contract
from x2w_proto.errors import ContractError
from x2w_proto.images import decode_image, prepare_image

SQUARE = CameraSpec(name="head", width=64, height=64)
LARGE = CameraSpec(name="head", width=224, height=224)


def photograph(width, height):
    """matplotlib's sample, the US Navy's public-domain portrait of Grace Hopper, with a sensor's noise."""
    with Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)) as portrait:
        scene = np.asarray(ImageOps.fit(portrait, (width, height), Image.Resampling.LANCZOS))
    return np.random.default_rng(0).normal(scene, 2).round().clip(0, 255).astype(np.uint8)


def through_the_wire(frame, camera, jpeg_quality=90):
    return decode_image(prepare_image(frame, camera, jpeg_quality), camera)


@pytest.mark.parametrize(("camera", "rows"), [(SQUARE, range(14, 50)), (LARGE, range(49, 175))])
def test_wide_red_frame_stays_red_and_is_centred_unsquashed(camera, rows):
    pixels = through_the_wire(np.full((720, 1280, 3), (255, 0, 0), np.uint8), camera)
    assert np.flatnonzero(pixels[:, 32, 0] > 128).tolist() == list(rows)
    assert pixels[camera.height // 2, 32] == pytest.approx([255, 0, 0], abs=3)


@pytest.mark.parametrize("shape", [(1001, 501), (448, 224), (300, 150), (20, 10)])
def test_tall_frame_of_any_size_is_centred(shape):
    pixels = through_the_wire(np.full((*shape, 3), 255, np.uint8), LARGE)
    assert [np.flatnonzero(pixels[row, :, 1] > 128).tolist() for row in (0, -1)] == [list(range(56, 168))] * 2


def test_red_patch_two_pixels_wide_at_the_model_stays_red():
    frame = np.full((504, 896, 3), (0, 160, 0), np.uint8)
    frame[200:208, 404:412] = (255, 0, 0)
    patch = through_the_wire(frame, LARGE)[99:101, 101:103]
    assert patch.mean(axis=(0, 1)) == pytest.approx([255, 0, 0], abs=12)


@pytest.mark.parametrize("period", [2, 3, 4])
@pytest.mark.parametrize("axis", [0, 1])
def test_stripes_too_fine_for_the_model_turn_grey(period, axis):
    stripes = np.where(np.indices((720, 1280, 3))[axis] % period == 0, 255, 0).astype(np.uint8)
    picture = through_the_wire(stripes, LARGE)[49:175]
    assert picture.mean() == pytest.approx(255 / period, abs=2)
    assert picture.std() < 30  # an exact area filter leaves up to 20, and plain bilinear over 70


def test_photograph_arrives_closer_to_a_careful_resize_than_an_uncompressed_bilinear_one():
    frame = Image.fromarray(photograph(1280, 720))
    careful = np.asarray(frame.resize((224, 126), Image.Resampling.LANCZOS), float)
    bilinear = np.asarray(frame.resize((224, 126), Image.Resampling.BILINEAR))
    ours = through_the_wire(np.asarray(frame), LARGE)[49:175]
    assert np.mean((ours - careful) ** 2) < np.mean((bilinear - careful) ** 2)


def test_three_720p_cameras_at_10_hz_need_under_20_mbit_per_s():
    jpeg = prepare_image(photograph(1280, 720), LARGE, Contract.model_fields["jpeg_quality"].default)
    assert 3 * 10 * 8 * len(jpeg) < 20e6


def test_higher_quality_takes_more_bytes_over_the_whole_range():
    frame = photograph(224, 224)
    sizes = [len(prepare_image(frame, LARGE, quality)) for quality in (1, 25, 50, 90, 100)]
    assert sizes == sorted(set(sizes))


@pytest.mark.parametrize(("width", "height"), [(128, 96), (64, 64)])
def test_small_frame_keeps_the_encoding_that_checkpoints_were_trained_on(width, height):
    frame, camera = photograph(width, height), CameraSpec(name="head", width=width, height=height)
    assert prepare_image(frame, camera, 90) == simplejpeg.encode_jpeg(frame, 90, "RGB", "444")


def test_image_of_another_size_or_format_is_refused():
    jpeg = prepare_image(np.zeros((8, 8, 3), np.uint8), CameraSpec(name="head", width=96, height=64), 90)
    with pytest.raises(ContractError, match="96×64"):
        decode_image(jpeg, SQUARE)
    with pytest.raises(ContractError, match="not a readable JPEG"):
        decode_image(b"text", SQUARE)
    with pytest.raises(ContractError, match="float64"):
        prepare_image(np.zeros((8, 8, 3)), SQUARE, 90)

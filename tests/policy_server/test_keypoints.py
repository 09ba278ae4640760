from dataclasses import replace

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from policy_server.tiny_model import random_model, random_request
from x2w_policy_server.checkpoint import save_checkpoint
from x2w_policy_server.config import KeypointConfig, ModelConfig
from x2w_policy_server.keypoints import GAIN, CameraKeypoints
from x2w_policy_server.xr2_policy import XR2Policy, load_policy
from x2w_proto.contract import CameraSpec

VISION = KeypointConfig(keypoints=4, width=8)


def eye_for_vivid_patches(lean=(0.0, 0.0, 0.0)):
    eye = CameraKeypoints(VISION, 16, CameraSpec(name="head", width=68, height=36)).requires_grad_(False)
    eye.embed = torch.nn.Identity()
    for weight in eye.parameters():
        weight.zero_()
    eye.stem.weight[0, :16], eye.mix.weight[0, 0, 1, 1], eye.heat.weight[:, 0], eye.lean[:] = (
        0.1,
        1,
        1,
        torch.tensor(lean),
    )
    return lambda images: eye(images)[:, [0, 4, 12]] / GAIN


def test_keypoint_follows_a_spot_of_any_hue_and_is_weak_without_one():
    images, spots = torch.full((4, 36, 68, 3), 128.0), [(16, 32), (16, 48), (24, 32)]
    for image, (row, column), colour in zip(images, spots, 255 * torch.eye(3), strict=False):
        image[row : row + 4, column : column + 4] = colour
    found = eye_for_vivid_patches()(images)
    np.testing.assert_allclose(found[:3, :2], [[0, 0], [0, 1], [1, 0]], atol=0.02)
    assert found[0, 2] == found[1, 2] == found[2, 2] > found[3, 2] + 1


def test_leaning_keypoint_finds_a_shapes_corner():
    image = torch.full((1, 36, 68, 3), 128.0)
    image[:, 8:28, 16:52, 0] = 0
    np.testing.assert_allclose(eye_for_vivid_patches((1.0, -2.0, 0.0))(image)[0, :2], [1, -1], atol=0.02)


def test_regression_gives_one_chunk_whatever_the_seed_and_takes_one_step():
    model, request = random_model(head="regression", euler_steps=1), random_request(delay=3)
    policy = XR2Policy(model)
    np.testing.assert_allclose(policy.infer(request), policy.infer(replace(request, noise_seed=9)), atol=1e-5)
    with pytest.raises(ValidationError, match="euler_steps must be 1"):
        ModelConfig(**dict(model.config) | {"euler_steps": 5})


def test_saved_model_serves_the_same_chunk_and_looks_at_every_camera(tmp_path):
    model, request = random_model(vision=VISION), random_request()
    save_checkpoint(model, tmp_path)
    chunk = load_policy(str(tmp_path)).infer(request)
    policy = XR2Policy(model)
    np.testing.assert_array_equal(policy.infer(request), chunk)
    for image in request.images.values():
        image[:20] = 0
        before, chunk = chunk, policy.infer(request)
        assert not np.allclose(before, chunk)

import numpy as np
import torch

from policy_server.tiny_model import random_model, random_request
from x2w_policy_server.checkpoint import save_checkpoint
from x2w_policy_server.config import KeypointConfig
from x2w_policy_server.keypoints import CameraKeypoints
from x2w_policy_server.xr2_policy import XR2Policy, load_policy
from x2w_proto.contract import CameraSpec

VISION = KeypointConfig(keypoints=4, width=8)


def test_keypoint_follows_a_bright_spot_across_and_down():
    eye = CameraKeypoints(VISION, 12, CameraSpec(name="head", width=68, height=36))
    eye.embed = torch.nn.Identity()
    for name, weight in eye.named_parameters():
        torch.nn.init.constant_(weight, 0.0 if name.endswith("bias") else 0.05)
    images = torch.full((3, 36, 68, 3), 128.0)
    for image, (row, column) in zip(images, [(16, 32), (16, 48), (24, 32)], strict=True):
        image[row : row + 4, column : column + 4] = 255
    places = eye(images)[:, [0, 4]].detach() / 6
    np.testing.assert_allclose(places, [[0, 0], [0, 1], [1, 0]], atol=0.02)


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

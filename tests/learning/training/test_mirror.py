from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from x2w_hw.model import RobotModel
from x2w_hw.wheels import twist_from_wheels
from x2w_learning.training.mirror import robot_mirror
from x2w_proto.errors import InputError
from x2w_sim.fold.scene import FoldScene
from x2w_sim.fold.setup import draw_setup
from x2w_sim.rendering import Renderer
from x2w_sim.robot import Light


def seen(profile, setup):
    scene = FoldScene(profile, setup)
    with closing(Renderer.for_cameras(scene.visible, profile.cameras)) as renderer:
        images = renderer.capture(scene.visible, profile.cameras).values()
    state = RobotModel(profile).state(scene.world.measured.values)
    return [torch.tensor(image[None]) for image in images], torch.tensor(state[None])


def test_mirrored_sample_is_what_the_robot_records_in_the_mirrored_scene(profile):
    mirror, setup = robot_mirror(None, profile.contract), replace(draw_setup(profile, 3), light=Light((-0.3, 0, -1)))
    action = torch.tensor(np.append(setup.joint_positions, [1.0, 2.0, 4.0]))[None, None]
    images, state, chunks = mirror.apply(torch.tensor([True]), *seen(profile, setup), action)
    joints, wheels = np.split(chunks[0, 0].numpy(), [22])
    poses = {name: getattr(setup, name) * (1, -1, -1) for name in ("placement", "base_pose")}
    true_images, true_state = seen(profile, replace(setup, joint_positions=joints, **poses))
    torch.testing.assert_close(state, true_state, atol=1e-3, rtol=0)
    for image, true, unmirrored in zip(images, true_images, seen(profile, setup)[0], strict=True):
        assert (image - true.float()).abs().mean() < 0.5 < (unmirrored - true.float()).abs().mean()
    to_twist = twist_from_wheels(profile.base)
    assert to_twist @ wheels == pytest.approx(to_twist @ [1, 2, 4] * (1, -1, -1), abs=1e-4)
    assert torch.equal(mirror.apply(torch.tensor([False]), images, state, chunks)[2], chunks)


def test_robot_that_is_not_symmetric_is_refused(profile):
    joints = [each.model_copy(update={"home": 0.3}) if each.name == "left_elbow" else each for each in profile.joints]
    with pytest.raises(InputError, match='"right_forearm_roll" is not the mirror image of "left_forearm_roll"'):
        robot_mirror(profile.model_copy(update={"joints": tuple(joints)}), profile.contract)
    with pytest.raises(InputError, match='Give --robot, with the profile of "other"'):
        robot_mirror(None, profile.contract.model_copy(update={"robot": "other"}))

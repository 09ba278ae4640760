import mujoco
import numpy as np
import pinocchio as pin
import pytest

from x2w_hw.model import RobotModel
from x2w_hw.profile import load_profile
from x2w_hw.urdf import read_urdf
from x2w_proto.errors import InputError

MASSES = """
payloads = [{ link = "left_grasp_frame", mass = 2.0, centre = [0, 0, -0.1], radius = 0.1 }]
link_masses = [{ link = "head_camera_frame", mass = 0.5 }]
[base]"""
KNEE_LIMIT = '<limit lower="0.0" upper="2.2" velocity="1.0" effort="400"/>'


def with_edited_urdf(path, old, new):
    profile = load_profile(path)
    text = profile.urdf_path.read_text()
    assert old in text
    profile.urdf_path.write_text(text.replace(old, new))
    return profile


def test_masses_reach_pinocchio_as_balls_at_their_centres(edited_profile, robot):
    loaded = RobotModel(load_profile(edited_profile("[base]", MASSES))).model
    assert pin.computeTotalMass(loaded) - pin.computeTotalMass(robot.model) == pytest.approx(2.5)
    wrist = robot.model.getJointId("left_wrist_roll")
    expected = robot.model.inertias[wrist] + pin.Inertia(2.0, np.array([0, 0, -0.298]), 0.008 * np.eye(3))
    np.testing.assert_allclose(loaded.inertias[wrist].matrix(), expected.matrix(), atol=1e-12)


def test_masses_reach_mujoco(edited_profile, profile):
    def arm_mass(profile):
        return mujoco.MjModel.from_xml_string(read_urdf(profile)).body("left_shoulder_link").subtreemass[0]

    assert arm_mass(load_profile(edited_profile("[base]", MASSES))) - arm_mass(profile) == pytest.approx(2.0)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (KNEE_LIMIT, ""),
        (KNEE_LIMIT, '<limit lower="0" upper="0" velocity="0" effort="0"/>'),
        (KNEE_LIMIT, '<limit velocity="1" effort="400"/>'),
        ('"waist_knee" type="revolute"', '"waist_knee" type="continuous"'),
    ],
)
def test_joint_without_stops_gets_the_profiles_range(edited_profile, old, new):
    path = edited_profile("range = [0.0, 2.2]", "range = [-0.5, 4.0]")
    model = RobotModel(with_edited_urdf(path, old, new)).model
    knee = model.idx_qs[model.getJointId("waist_knee")]
    assert model.nq == model.nv
    assert (model.lowerPositionLimit[knee], model.upperPositionLimit[knee]) == (-0.5, 4.0)
    assert model.effortLimit[knee] == 400


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('link = "shank_link"', 'link = "shin"', 'no link "shin", which a capsule of "shank" names'),
        ("[base]", 'payloads = [{ link = "tool", mass = 1.0 }]\n[base]', 'no link "tool", which a payload'),
        ("[base]", 'link_masses = [{ link = "tool", mass = 1.0 }]\n[base]', "link_masses"),
    ],
)
def test_capsule_or_mass_on_an_unknown_link_is_refused(edited_profile, old, new, named):
    with pytest.raises(InputError, match=named):
        read_urdf(load_profile(edited_profile(old, new)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"left_shoulder_link"', '"left_elbow"'),
        ('"left_grasp_point"', '"left_hand_link"'),
        ('"left_hand_link"', '"left_wrist_roll"'),
        ('"left_hand_link"', '"left_gripper"'),
        ('"left_hand_link"', '"left_elbow"'),
        ('"base_link"', '"wheel_rear"'),
    ],
)
def test_link_and_joint_may_share_a_name(edited_profile, robot, old, new):
    path = edited_profile()
    path.write_text(path.read_text().replace(old, new))
    renamed = RobotModel(with_edited_urdf(path, old, new))
    home = robot.profile.per_joint("home")
    np.testing.assert_allclose(renamed.hand_poses(home), robot.hand_poses(home), atol=1e-12)
    assert all(renamed.model.existFrame(each.link, pin.BODY) for each in renamed.profile.collision.capsules)

"""Reads a profile's URDF, and checks that the two describe the same robot."""

from xml.etree import ElementTree

from x2w_hw.profile import Profile
from x2w_proto.errors import InputError

MOVING = ("revolute", "prismatic")


def read_urdf(profile: Profile) -> str:
    path = profile.urdf_path
    try:
        robot = ElementTree.parse(path).getroot()
    except OSError as error:
        raise InputError(f"cannot read {path}, the URDF of {profile.path}: {error.strerror}.") from error
    except ElementTree.ParseError as error:
        raise InputError(f"{path}, the URDF of {profile.path}, is not XML: {error}.") from error

    def mismatch(problem: str) -> InputError:
        return InputError(f"{profile.path} does not fit {path}: {problem}.")

    joints = {joint.get("name"): joint for joint in robot.findall("joint")}
    for joint in profile.joints:
        if joint.name not in joints or joints[joint.name].get("type") not in MOVING:
            raise mismatch(f'the URDF has no revolute or prismatic joint "{joint.name}"')
    for wheel in profile.layout.wheels:
        if wheel not in joints or joints[wheel].get("type") != "continuous":
            raise mismatch(f'the URDF has no continuous joint for the wheel "{wheel}"')
    links = {link.get("name") for link in robot.findall("link")}
    for frame in (*(hand.frame for hand in profile.hands), *(camera.frame for camera in profile.cameras)):
        if frame not in links:
            raise mismatch(f'the URDF has no link "{frame}"')
    return ElementTree.tostring(robot, encoding="unicode")

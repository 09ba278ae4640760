"""Reads a profile's URDF, checks that the two describe the same robot, and adds what only the profile knows."""

from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from x2w_hw.profile import Profile
from x2w_hw.sections import Joint, Mass
from x2w_hw.urdf_file import MOVING, parse_urdf
from x2w_hw.urdf_repairs import attach_link, drop_unreadable_looks, part_shared_names, unused_name
from x2w_proto.errors import InputError


def read_urdf(profile: Profile) -> str:
    """URDF text in which each of the profile's joints has stops, and each of its masses is a fixed link."""
    try:
        robot = parse_urdf(profile.urdf_path)
    except InputError as error:
        raise InputError(f"{error}\nIt is the `urdf` of {profile.path}.") from error
    _require_fit(profile, robot)
    joints = {joint.get("name"): joint for joint in robot.findall("joint")}
    for joint in profile.joints:
        _give_stops(joints[joint.name], joint)
    add_masses(robot, (*profile.link_masses, *profile.payloads))
    drop_unreadable_looks(robot)
    part_shared_names(robot, (*profile.layout.joints, *profile.layout.wheels), _links_in_use(profile))
    return ElementTree.tostring(robot, encoding="unicode")


def add_masses(robot: Element, masses: Iterable[Mass]) -> None:
    for ball in masses:
        link = attach_link(robot, unused_name(robot, f"{ball.link}_mass"), ball.link, " ".join(map(repr, ball.centre)))
        inertial = SubElement(link, "inertial")
        SubElement(inertial, "mass", value=repr(ball.mass))
        moment = repr(0.4 * ball.mass * ball.radius**2)
        SubElement(inertial, "inertia", ixx=moment, iyy=moment, izz=moment, ixy="0", ixz="0", iyz="0")


def _give_stops(element: Element, joint: Joint) -> None:
    """A continuous joint becomes revolute, so that its position is one number, as for every other joint."""
    limit = element.findall("limit")[0]
    if element.get("type") == "continuous" or float(limit.get("lower", 0)) >= float(limit.get("upper", 0)):
        limit.attrib.update(lower=repr(joint.range[0]), upper=repr(joint.range[1]))
    if element.get("type") == "continuous":
        element.set("type", "revolute")
    for key, value in (("effort", joint.max_effort), ("velocity", joint.max_velocity)):
        if float(limit.get(key, 0)) <= 0:
            limit.set(key, repr(value))


def _require_fit(profile: Profile, robot: Element) -> None:
    def mismatch(problem: str) -> InputError:
        return InputError(f"{profile.path} does not fit {profile.urdf_path}: {problem}.")

    kinds = {joint.get("name"): joint.get("type") for joint in robot.findall("joint")}
    for joint in profile.joints:
        if kinds.get(joint.name) not in MOVING:
            raise mismatch(f'the URDF has no revolute or prismatic joint "{joint.name}"')
    for wheel in profile.layout.wheels:
        if kinds.get(wheel) != "continuous":
            raise mismatch(f'the URDF has no continuous joint for the wheel "{wheel}"')
    links = {link.get("name") for link in robot.findall("link")}
    for link, user in _links_in_use(profile).items():
        if link not in links:
            raise mismatch(f'the URDF has no link "{link}", which {user} names')


def _links_in_use(profile: Profile) -> dict[str, str]:
    """Each with something that names it."""
    return (
        {hand.frame: f'the hand "{hand.name}"' for hand in profile.hands}
        | {camera.frame: f'the camera "{camera.name}"' for camera in profile.cameras}
        | {capsule.link: f'a capsule of "{capsule.part}"' for capsule in profile.collision.capsules}
        | {ball.link: "an entry of link_masses" for ball in profile.link_masses}
        | {ball.link: "a payload" for ball in profile.payloads}
    )

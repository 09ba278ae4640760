"""Parses a URDF that a user brought. What passes is one tree of links, with finite numbers."""

import math
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from x2w_proto.errors import InputError

MAX_BYTES = 8 << 20
MAX_LINKS = 2000
MAX_DEPTH = 16
"""Of elements in a link or a joint. A URDF needs four."""
MAX_SIZE = 1e6  # m, kg or rad. Only a limit may be larger, as exporters write "none" that way
MOVING = ("revolute", "prismatic", "continuous")
KINDS = (*MOVING, "fixed", "floating", "planar")
MOMENTS = ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")
NUMBERS = {
    "origin": {"xyz": 3, "rpy": 3},
    "axis": {"xyz": 3},
    "limit": {"lower": 1, "upper": 1, "effort": 1, "velocity": 1},
    "mimic": {"multiplier": 1, "offset": 1},
    "dynamics": {"damping": 1, "friction": 1},
    "mass": {"value": 1},
    "inertia": dict.fromkeys(MOMENTS, 1),
    "box": {"size": 3},
    "cylinder": {"radius": 1, "length": 1},
    "capsule": {"radius": 1, "length": 1},
    "sphere": {"radius": 1},
    "mesh": {"scale": 3},
}
"""How many numbers each attribute of an element holds."""
NUMBERED = ("*", "inertial/*", "visual/origin", "collision/origin", "*/geometry/*")
SOLIDS = ("box", "cylinder", "capsule", "sphere")


def parse_urdf(path: Path) -> Element:
    """The robot's materials, links and joints. An absent limit or moment of inertia is filled in as zero."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the URDF {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit for a URDF, {MAX_BYTES} bytes. Is it the right file?")
    try:
        robot = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        if b"<xacro:" in content:
            raise _needs_xacro(path) from error
        raise InputError(f"{path} is not XML, so it is not a URDF: {error}.") from error
    for element in robot.iter():
        namespace, _, element.tag = element.tag.rpartition("}")
        if "xacro" in namespace:
            raise _needs_xacro(path)
    if robot.tag != "robot":
        raise InputError(f"{path} is not a URDF: its top element is <{robot.tag}>, and should be <robot>.")
    robot.attrib = {"name": robot.get("name") or "robot"}
    robot[:] = [element for element in robot if element.tag in ("material", "link", "joint")]
    if any("${" in text for element in robot.iter() for key, text in element.items() if key != "filename"):
        raise _needs_xacro(path)
    try:
        _require_tree(robot)
        for element in robot:
            _require_numbers(element)
            _fill_in_zeros(element)
    except ValueError as error:
        raise InputError(f"{path} is not a valid URDF: {error}.") from error
    return robot


def attribute(element: Element, child: str, key: str, default: str = "") -> str:
    found = element.find(child)
    return default if found is None else found.get(key, default)


def _needs_xacro(path: Path) -> InputError:
    return InputError(f"{path} is a xacro template, not a URDF. Expand it first: xacro {path} > robot.urdf")


def _require_tree(robot: Element) -> None:
    for tag in ("link", "joint"):
        for name, count in Counter(element.get("name") for element in robot.findall(tag)).items():
            if not name:
                raise ValueError(f"a {tag} has no name")
            if count > 1:
                raise ValueError(f'the {tag} name "{name}" stands {count} times')
    links = [link.attrib["name"] for link in robot.findall("link")]
    if not 0 < len(links) <= MAX_LINKS:
        raise ValueError(f"it has {len(links)} links, and should have 1 to {MAX_LINKS}")
    parents: dict[str, str] = {}
    for joint in robot.findall("joint"):
        name, parent, child = joint.get("name"), attribute(joint, "parent", "link"), attribute(joint, "child", "link")
        if joint.get("type") not in KINDS:
            raise ValueError(f'the type of the joint "{name}" is "{joint.get("type", "")}", not {", ".join(KINDS)}')
        for role, link in (("parent", parent), ("child", child)):
            if link not in links:
                raise ValueError(f'the {role} of the joint "{name}", "{link}", is not a link')
        above = parent
        while above != child and above in parents:
            above = parents[above]
        if child in parents or above == child:
            raise ValueError(f'the joint "{name}" closes a loop at "{child}". Remove one joint of the loop')
        parents[child] = parent
    first, *others = (link for link in links if link not in parents)
    if others:
        raise ValueError(f'no joints connect the links "{first}" and "{others[0]}"')


def _require_numbers(owner: Element) -> None:
    where = f'the {owner.tag} "{owner.get("name")}"'
    if owner.find("/".join("*" * MAX_DEPTH)) is not None:
        raise ValueError(f"the elements of {where} are nested too deeply")
    for element in (element for path in NUMBERED for element in owner.findall(path)):
        for key, count in NUMBERS.get(element.tag, {}).items():
            if key not in element.attrib and element.tag not in SOLIDS:
                continue
            text = element.get(key, "")
            problem = ValueError(f'{where} has <{element.tag} {key}="{text}">, which should hold {count} number(s)')
            try:
                values = [float(word) for word in text.split()]
            except ValueError:
                raise problem from None
            largest = math.inf if element.tag == "limit" else MAX_SIZE
            if len(values) != count or not all(abs(value) <= largest for value in values):
                raise problem
            if element.tag in (*SOLIDS, "mass") and min(values) < 0:
                raise ValueError(f'{where} has <{element.tag} {key}="{text}">, which is negative')
            if element.tag == "axis" and owner.get("type") in MOVING and not math.hypot(*values):
                raise ValueError(f"the axis of {where} has no direction")
            # Pinocchio's parser reads fewer spellings than Python, and no infinity.
            element.set(key, " ".join(repr(max(-MAX_SIZE, min(value, MAX_SIZE))) for value in values))


def _fill_in_zeros(owner: Element) -> None:
    """Pinocchio's parser insists on these, and exporters leave them out."""

    def fill(parent: Element, tag: str, keys: tuple[str, ...]) -> None:
        element = parent.find(tag)
        element = SubElement(parent, tag) if element is None else element
        element.attrib = dict.fromkeys(keys, "0") | element.attrib

    if owner.get("type") in MOVING or owner.find("limit") is not None:
        fill(owner, "limit", ("effort", "velocity"))
    for tag, key in (("dynamics", "damping"), ("safety_controller", "k_velocity")):
        if owner.find(tag) is not None:
            fill(owner, tag, (key,))
    for inertial in owner.findall("inertial"):
        fill(inertial, "mass", ("value",))
        fill(inertial, "inertia", MOMENTS)

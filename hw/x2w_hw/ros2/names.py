"""ROS 2's names, and what they become in DDS."""

import re

_WORD = "[A-Za-z_][A-Za-z0-9_]*"


def checked_topic(topic: str) -> str:
    if not re.fullmatch(f"(/{_WORD})+", topic):
        raise ValueError(f'"{topic}" is not a full topic name, such as "/joint_states"')
    return topic


def checked_type(name: str) -> str:
    """Either spelling of a type, as `package/msg/Type`."""
    if not (match := re.fullmatch(f"({_WORD})(?:/msg)?/({_WORD})", name)):
        raise ValueError(f'"{name}" is not a message type, such as "sensor_msgs/msg/JointState"')
    return f"{match[1]}/msg/{match[2]}"


def checked_interface(name: str) -> str:
    # It goes into Cyclone's XML, which would expand ${…} and take a wildcard.
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_.-]{0,14}", name):
        raise ValueError(f'"{name}" is not the name of a network interface, such as "eth0", or "lo" for loopback')
    return name


def dds_topic(topic: str) -> str:
    return f"rt{topic}"


def dds_type(name: str) -> str:
    package, _, message = name.split("/")
    return f"{package}::msg::dds_::{message}_"


def ros_type(dds_name: str) -> str:
    return dds_name.replace("::dds_::", "/").replace("::", "/").removesuffix("_")

"""Why two ends of a topic don't connect. DDS itself just stays silent."""

from x2w_hw.ros2.discovery import Peer, Role
from x2w_hw.ros2.names import dds_type, ros_type
from x2w_hw.ros2.settings import Qos, Ros2Settings


def find_mismatch(peers: list[Peer], role: Role, topic: str, type_name: str, qos: Qos, settings: Ros2Settings) -> str:
    """The cause and its remedy, or nothing if some peer's announcement fits."""
    if not peers:
        return (
            f"{topic} has no {role} in domain {settings.domain} on {settings.interface}. "
            "Start its driver, and check the topic's name and [ros2]"
        )
    if not (typed := [peer for peer in peers if peer.type_name == dds_type(type_name)]):
        found = ros_type(peers[0].type_name)
        return f"the {role} of {topic} has the type {found}, not {type_name}. Correct the profile"
    reliable = [peer.is_reliable for peer in typed]
    if role == "publisher" and qos.reliability == "reliable" and not any(reliable):
        return f'the publisher of {topic} is best-effort, so the QoS does not fit. Set reliability = "best_effort"'
    if role == "subscriber" and qos.reliability == "best_effort" and all(reliable):
        return f'the subscriber of {topic} is reliable, so the QoS does not fit. Set reliability = "reliable"'
    return ""

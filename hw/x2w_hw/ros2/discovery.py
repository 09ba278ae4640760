"""The readers and writers that others have announced, whether or not their type and QoS fit ours."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from cyclonedds import _clayer, builtin, builtin_types, core
from cyclonedds.qos import Policy

from x2w_hw.ros2.names import dds_topic

MAX_ENDPOINTS = 20_000
Role = Literal["publisher", "subscriber"]


@dataclass(frozen=True)
class Peer:
    handle: int
    topic_name: str
    type_name: str
    is_reliable: bool
    user_data: bytes

    @property
    def label(self) -> str:
        match = re.search(rb"(?:^|;)x2w=(\w+);", self.user_data)
        return match[1].decode() if match else ""


def find_peers(participant: Any, topic: str, role: Role) -> list[Peer]:
    own, wanted = participant.guid.bytes, dds_topic(topic)

    # The binding would spend a millisecond on the QoS of each endpoint, and a robot has hundreds.
    def peer(_key: bytes, owner: bytes, _handle: int, name: str, kind: str, c_qos: int, info: Any, _id: Any) -> Any:
        if name != wanted or owner == own or not info.valid_data or info.instance_state != core.InstanceState.Alive:
            return None
        qos = builtin_types.cqos_to_qos(c_qos)
        is_reliable, user_data = isinstance(qos[Policy.Reliability], Policy.Reliability.Reliable), qos[Policy.Userdata]
        return Peer(info.instance_handle, name, kind, is_reliable, user_data.data if user_data else b"")

    # A reader that stayed would keep a trace of every endpoint that ever came and went.
    kinds = {"publisher": builtin.BuiltinTopicDcpsPublication, "subscriber": builtin.BuiltinTopicDcpsSubscription}
    reader = builtin.BuiltinDataReader(participant, kinds[role])
    reader._next_condition = None  # a reference cycle, and the controller has no collector
    return list(filter(None, _clayer.ddspy_read_endpoint(reader._ref, MAX_ENDPOINTS, peer, lambda c_qos: c_qos)))

"""Readers and writers of serialised messages: CDR bytes, from their four-byte header on."""

from typing import Any

from cyclonedds import _clayer, core, util
from cyclonedds.domain import DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy
from cyclonedds.qos import Qos as DdsQos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from x2w_hw.ros2.discovery import Peer, Role, find_peers
from x2w_hw.ros2.domain import open_domain
from x2w_hw.ros2.message_types import MessageType, idl_struct
from x2w_hw.ros2.mismatch import find_mismatch
from x2w_hw.ros2.names import dds_topic
from x2w_hw.ros2.settings import Qos, Ros2Settings

ANY_SAMPLE = core.SampleState.Any | core.ViewState.Any | core.InstanceState.Any


class Participant:
    """`label` goes into each reader's and writer's user data, where peers can read it. They never hear each other."""

    def __init__(self, settings: Ros2Settings, label: str = "") -> None:
        self.settings, self._label = settings, label
        self._domain = open_domain(settings)
        self.entity = DomainParticipant(settings.domain)

    def reader(self, topic: str, message: MessageType, qos: Qos) -> "Reader":
        # Bounds and names are not on the wire, and ROS 2's middlewares declare them differently.
        lenient = Policy.TypeConsistency.AllowTypeCoercion(True, True, True, False, False)
        entity = DataReader(self.entity, self._topic(topic, message), DdsQos(*self._policies(message, qos), lenient))
        return Reader(self, entity, topic, message, qos)

    def writer(self, topic: str, message: MessageType, qos: Qos) -> "Writer":
        keep = Policy.WriterDataLifecycle(autodispose=False)  # as ROS 2's writers do
        entity = DataWriter(self.entity, self._topic(topic, message), DdsQos(*self._policies(message, qos), keep))
        return Writer(self, entity, topic, message, qos)

    def publishers(self, topic: str) -> list[Peer]:
        return find_peers(self.entity, topic, "publisher")

    def subscribers(self, topic: str) -> list[Peer]:
        return find_peers(self.entity, topic, "subscriber")

    def close(self) -> None:
        """Its readers and writers end with it."""
        self.entity.__del__()  # the binding's only way to delete an entity
        self._domain = None

    def _policies(self, message: MessageType, qos: Qos) -> list[Any]:
        # With no time to block, a reliable writer whose reader lags drops the message instead of stalling its loop.
        reliable = Policy.Reliability.Reliable(max_blocking_time=0)
        label = f"x2w={self._label};" if self._label else ""
        return [
            reliable if qos.reliability == "reliable" else Policy.Reliability.BestEffort,
            Policy.Durability.Volatile,
            Policy.History.KeepLast(qos.depth),
            Policy.DataRepresentation(use_cdrv0_representation=True),  # XCDR1, which is all that ROS 2 speaks
            Policy.IgnoreLocal.Participant,
            Policy.Userdata(f"typehash={message.type_hash};{label}".encode()),
        ]

    def _topic(self, topic: str, message: MessageType) -> Any:
        return Topic(self.entity, dds_topic(topic), idl_struct(message))


class Endpoint:
    def __init__(self, participant: Participant, entity: Any, topic: str, message: MessageType, qos: Qos) -> None:
        self.participant, self.entity, self.topic, self.message, self.qos = participant, entity, topic, message, qos
        self._handle: int = entity._ref

    def _why_unmatched(self, peers: list[Peer], role: Role) -> str:
        return find_mismatch(peers, role, self.topic, self.message.name, self.qos, self.participant.settings) or (
            f"the {role} of {self.topic} defines {self.message.name} differently, or needs a QoS that is not offered. "
            f"Compare the .msg files, and see `ros2 topic info --verbose {self.topic}`"
        )


class Reader(Endpoint):
    sender = 0
    """Stands for the writer of the message that was taken last."""
    _waitset: Any = None

    def take(self) -> bytes | None:
        """The oldest message that is waiting. With a depth of 1, that is the newest that came. It never blocks."""
        while (samples := _clayer.ddspy_take(self._handle, ANY_SAMPLE, 1)) and not isinstance(samples, int):
            data, info = samples[0]
            if info.valid_data:  # and not the news that a writer has gone
                self.sender = info.publication_handle
                return data
        return None

    def wait(self, timeout_s: float) -> bool:
        """Sleep until there may be something to take. False if the time ran out."""
        if self._waitset is None:
            self._waitset = core.WaitSet(self.participant.entity)
            self._waitset.attach(core.ReadCondition(self.entity, ANY_SAMPLE))
        return self._waitset.wait(util.duration(seconds=max(timeout_s, 0.0))) > 0

    @property
    def has_publisher(self) -> bool:
        return self.entity.get_subscription_matched_status().current_count > 0

    @property
    def problem(self) -> str:
        """Why no publisher is connected, with the remedy. Empty if one is."""
        if self.has_publisher:
            return ""
        return self._why_unmatched(self.participant.publishers(self.topic), "publisher")


class Writer(Endpoint):
    def write(self, data: bytes | bytearray | memoryview) -> bool:
        """Whether it went out. It waits for no reader. The length must be a multiple of 4: pad with zeros."""
        return _clayer.ddspy_write(self._handle, data) == 0

    @property
    def has_subscriber(self) -> bool:
        return self.entity.get_publication_matched_status().current_count > 0

    @property
    def problem(self) -> str:
        """Why no subscriber is connected, with the remedy. Empty if one is."""
        return (
            "" if self.has_subscriber else self._why_unmatched(self.participant.subscribers(self.topic), "subscriber")
        )

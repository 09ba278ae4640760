"""The commands for the drives on one topic, and a watch for anyone else who commands them."""

from collections.abc import Sequence

from x2w_hw.drive_settings import CommandTopic
from x2w_hw.ros2.encoder import Encoder
from x2w_hw.ros2.identity import CONTROLLER_LABEL
from x2w_hw.ros2.message_types import MessageType
from x2w_hw.ros2.mismatch import find_mismatch
from x2w_hw.ros2.participant import Participant
from x2w_hw.ros2.settings import Qos
from x2w_proto.arrays import Array


class JointWriter:
    def __init__(
        self,
        participant: Participant,
        entry: CommandTopic,
        message: MessageType,
        encoder: Encoder,
        columns: Sequence[int],
    ) -> None:
        self.columns, self._encoder = columns, encoder
        # A best-effort reader connects to every writer that the drives could hear, even one that is silent for now.
        self._rivals = participant.reader(entry.topic, message, Qos())
        self._writer = participant.writer(entry.topic, message, entry.qos)

    def write(self, table: Array, monotonic_s: float) -> None:
        self._writer.write(self._encoder.encode(table, monotonic_s))

    @property
    def has_rival(self) -> bool:
        return self._rivals.has_publisher

    @property
    def is_ready(self) -> bool:
        return self._writer.has_subscriber and not self.has_rival

    @property
    def problem(self) -> str:
        return _rival(self._writer.topic) if self.has_rival else self._writer.problem


def foresee_problem(participant: Participant, entry: CommandTopic) -> str:
    """What would keep a JointWriter from being ready, as far as that shows without one. Our controller is no rival."""
    if any(peer.label != CONTROLLER_LABEL for peer in participant.publishers(entry.topic)):
        return _rival(entry.topic)
    subscribers = [peer for peer in participant.subscribers(entry.topic) if peer.label != CONTROLLER_LABEL]
    return find_mismatch(subscribers, "subscriber", entry.topic, entry.type, entry.qos, participant.settings)


def _rival(topic: str) -> str:
    return (
        f"another program publishes on {topic}. Turn off the robot's own motion controller, "
        "or end the other x2w-controller. One that was killed is forgotten after 10 s"
    )

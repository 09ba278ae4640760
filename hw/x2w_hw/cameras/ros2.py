"""A ROS 2 image topic, raw or compressed."""

import math
import time
from contextlib import closing

from x2w_hw.camera_settings import Ros2Source
from x2w_hw.cameras.clocks import OwnClock, WallClock
from x2w_hw.cameras.driver import WAIT_S, CameraError, Shot, Shots
from x2w_hw.cameras.frames import STALE_S
from x2w_hw.cameras.ros2_messages import read_image
from x2w_hw.ros2.message_types import load_type
from x2w_hw.ros2.participant import Participant, Reader
from x2w_hw.ros2.settings import Qos, Ros2Settings

DISCOVERY_S = 2.0
"""Until then, silence means nothing."""


def ros2_shots(source: Ros2Source, settings_json: str) -> Shots:
    message_type = load_type("sensor_msgs/msg/CompressedImage" if source.compressed else "sensor_msgs/msg/Image")
    with closing(Participant(Ros2Settings.model_validate_json(settings_json))) as participant:
        # With a depth of 1, a frame that a newer one has overtaken is never decoded.
        reader = participant.reader(source.topic, message_type, Qos(reliability=source.reliability, depth=1))
        stream, silent_at = _Stream(source), time.monotonic() + DISCOVERY_S
        while True:
            reader.wait(WAIT_S)
            if message := reader.take():
                silent_at = time.monotonic() + WAIT_S
                try:
                    yield stream.shot(message, reader.sender)
                except CameraError as error:
                    yield error
            else:
                yield _why_silent(reader) if time.monotonic() >= silent_at else None


def _why_silent(reader: Reader) -> CameraError:
    if problem := reader.problem:
        return CameraError(f"{problem}.")
    return CameraError(
        f"{reader.topic} has a publisher, but no frame arrives. Check the camera and its node. "
        'If frames are lost on the way, raise net.core.rmem_max or set reliability = "reliable".'
    )


class _Stream:
    def __init__(self, source: Ros2Source) -> None:
        self._source = source
        self._clock = OwnClock() if source.clock == "own" else WallClock()
        self._sender, self._heard_at, self._other_heard_at = 0, -math.inf, -math.inf

    def shot(self, message: bytes, sender: int) -> Shot | None:
        self._require_one_sender(sender)
        stamp_s, write = read_image(message, compressed=self._source.compressed)
        if not stamp_s:
            raise CameraError("its frames have no stamp, so their age is unknown. Have the publisher set header.stamp.")
        captured_at = self._clock.captured_at(stamp_s)
        return None if captured_at is None else Shot(captured_at, write, self._source.compressed)

    def _require_one_sender(self, sender: int) -> None:
        """By their messages, since DDS lists a publisher that was killed for many seconds more."""
        if sender != self._sender:
            self._other_heard_at = self._heard_at
        self._sender, self._heard_at = sender, time.monotonic()
        if self._heard_at - self._other_heard_at < STALE_S:
            raise CameraError(f"two publishers send on {self._source.topic}, so their pictures would mix. End one.")

"""The simulator as a ROS 2 robot. Its network and topics owe nothing to the profile, so no real robot shares them."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from x2w_hw.camera_settings import Camera, Ros2Source
from x2w_hw.drive_settings import CommandFields
from x2w_hw.profile import Profile
from x2w_hw.ros2 import simulated
from x2w_hw.ros2.cdr import MalformedError, Value, locate, serialise
from x2w_hw.ros2.decoder import Decoder
from x2w_hw.ros2.encoder import STAMP, Encoder
from x2w_hw.ros2.message_types import load_type, package_files
from x2w_hw.ros2.participant import Participant
from x2w_hw.ros2.settings import Qos
from x2w_hw.ros2.wall_clock import WallClock
from x2w_hw.wiring import Devices, rewired
from x2w_proto.arrays import Image
from x2w_proto.local_messages import DriveCommand, DriveState

MAX_WAITING = 100
"""Commands. The simulator's judge needs each one, also of those that came while it rendered."""
MAX_STAMP_ERROR_S = 1.0
RELIABLE = Qos(reliability="reliable")


class Ros2Link:
    def __init__(self, profile: Profile, run_dir: Path) -> None:
        wired = rewired(profile, Devices.ROS2_SIMULATOR, run_dir)
        (state,), (command,) = wired.drives.state, wired.drives.command
        names, columns, fields = list(profile.drive_groups), range(profile.drive_count), command.fields
        self._participant = participant = Participant(simulated.NETWORK, simulated.LABEL)
        self._states = participant.writer(state.topic, load_type(state.type), RELIABLE)
        state_fields = CommandFields(**state.fields.model_dump(exclude={"temperature", "fault"}))
        self._encoder = Encoder(self._states.message, state_fields, names, columns, {})
        command_type = load_type(command.type, package_files([simulated.PACKAGE]))
        self._commands = participant.reader(command.topic, command_type, Qos(depth=MAX_WAITING))
        rows = (fields.position, fields.velocity, fields.effort, fields.stiffness, fields.damping)
        self._decoder = Decoder(command_type, names, columns, name="name", rows=rows, stamp="header.stamp")
        self._cameras = {camera.name: _CameraTopic(participant, camera) for camera in wired.cameras}
        self._clock = WallClock()

    def receive(self, command: DriveCommand) -> bool:
        """A command that is malformed, not finite or without some drive is dropped."""
        while (data := self._commands.take()) is not None:
            with suppress(MalformedError):
                shape = self._decoder.known_shape(data) or self._decoder.new_shape(data)
                command.values[:] = np.nan
                shape.copy_values(data, command.values)
                if np.isfinite(command.values).all():
                    stamp, now = self._clock.monotonic_s(*shape.stamp(data)), time.monotonic()
                    command.stamp = stamp if abs(now - stamp) < MAX_STAMP_ERROR_S else now
                    return True
        return False

    def send_state(self, state: DriveState) -> None:
        self._states.write(self._encoder.encode(state.values, state.stamp))

    def admit(self) -> bool:
        return any(camera.writer.has_subscriber for camera in self._cameras.values())

    def send_images(self, images: Mapping[str, Image], captured_at: float) -> None:
        stamp = self._clock.stamp(captured_at)
        for name, image in images.items():
            self._cameras[name].send(image, stamp)

    def close(self) -> None:
        self._participant.close()


class _CameraTopic:
    def __init__(self, participant: Participant, camera: Camera) -> None:
        assert isinstance(camera.source, Ros2Source)
        message, width, height = load_type("sensor_msgs/msg/Image"), camera.width, camera.height
        self.writer = participant.writer(camera.source.topic, message, RELIABLE)
        values: dict[str, list[Value]] = {"header.frame_id": [camera.frame], "encoding": ["rgb8"]}
        values |= {"height": [height], "width": [width], "step": [width * 3]}
        self._data = serialise(message, {"data": height * width * 3}, values)
        numbers = locate(message, self._data).numbers
        self._stamp_at = numbers["header.stamp.sec"][0].start
        self._pixels = np.ndarray((height, width, 3), np.uint8, self._data, numbers["data"][0].start)

    def send(self, image: Image, stamp: tuple[int, int]) -> None:
        STAMP.pack_into(self._data, self._stamp_at, *stamp)
        self._pixels[:] = image
        self.writer.write(self._data)

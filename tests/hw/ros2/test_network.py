"""Real sockets, between two processes."""

import os
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from hw.ros2.ros_robot import LOOPBACK, until
from x2w_hw.ros2.cdr import serialise
from x2w_hw.ros2.message_types import load_type
from x2w_hw.ros2.participant import Participant
from x2w_hw.ros2.settings import Qos, Ros2Settings

# If this were read, it would widen nothing: the process would fail on an interface that does not exist.
ENVIRONMENT = {
    "CYCLONEDDS_URI": '<General><Interfaces><NetworkInterface name="absent9"/></Interfaces></General>',
    "ROS_DOMAIN_ID": "229",
}
ECHO = f"""
import sys
from x2w_hw.ros2.message_types import load_type
from x2w_hw.ros2.participant import Participant
from x2w_hw.ros2.settings import Qos, Ros2Settings
participant, image = Participant(Ros2Settings(**{LOOPBACK})), load_type("sensor_msgs/msg/Image")
qos = Qos(reliability="reliable")
reader, writer = participant.reader(sys.argv[1], image, qos), participant.writer(sys.argv[1] + "_back", image, qos)
while reader.wait(60):
    if data := reader.take():
        writer.write(data)
"""
IMAGE = load_type("sensor_msgs/msg/Image")
FRAME = bytes(serialise(IMAGE, {"data": 1280 * 720 * 3}, {"encoding": ["rgb8"]}))


@pytest.fixture
def echo(opened):
    topic, qos = f"/test_{uuid.uuid4().hex}", Qos(reliability="reliable")
    with subprocess.Popen([sys.executable, "-c", ECHO, topic], env=os.environ | ENVIRONMENT) as process:
        participant = opened(Participant(Ros2Settings(**LOOPBACK)))
        writer, reader = participant.writer(topic, IMAGE, qos), participant.reader(f"{topic}_back", IMAGE, qos)
        try:
            assert until(lambda: writer.write(FRAME) and reader.wait(0.5) and reader.take()) == FRAME
            yield process, writer
        finally:
            process.kill()


def test_720p_frames_cross_on_sockets_that_are_tied_to_loopback_whatever_the_environment_says(echo):
    # The kernel neither sends nor delivers anything through another device than the one that a socket is tied to.
    devices = []
    for link in Path("/proc/self/fd").iterdir():
        if link.exists() and link.is_socket():
            with socket.socket(fileno=os.dup(int(link.name))) as each:
                if each.type == socket.SOCK_DGRAM and each.family != socket.AF_UNIX:
                    devices.append(each.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))
    assert set(devices) == {b"lo\0"}


def test_reliable_writer_is_not_held_up_by_a_reader_that_has_frozen(echo):
    process, writer = echo
    process.send_signal(signal.SIGSTOP)
    assert all(writer.write(FRAME) for _ in range(60))
    assert writer.has_subscriber

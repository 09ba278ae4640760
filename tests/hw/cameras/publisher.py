"""A camera's ROS 2 node, on loopback. rosbags' codec writes its messages."""

import os
import struct
import threading
import time

import numpy as np
import simplejpeg
from rosbags.typesys import Stores, get_typestore

from x2w_hw.ros2.domain import open_domain
from x2w_hw.ros2.message_types import load_type
from x2w_hw.ros2.participant import Participant
from x2w_hw.ros2.settings import LOOPBACK, Qos, Ros2Settings

ROS2 = Ros2Settings(domain=70 + os.getpid() % 20, interface=LOOPBACK)
STORE = get_typestore(Stores.ROS2_HUMBLE)
RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"


def serialised(kind, data, little_endian=True, **fields):
    header = STORE.types["std_msgs/msg/Header"](STORE.types["builtin_interfaces/msg/Time"](12, 500_000_000), "eye")
    message = STORE.types[kind](header=header, data=np.frombuffer(data, np.uint8), **fields)
    return bytes(STORE.serialize_cdr(message, kind, little_endian=little_endian))


def raw_message(rows, encoding, width, height, padding=0, little_endian=True):
    rows = np.pad(rows.reshape(len(rows), -1), ((0, 0), (0, padding)), constant_values=255)
    fields = {"height": height, "width": width, "encoding": encoding, "is_bigendian": 0, "step": rows.shape[1]}
    return serialised(RAW, rows.tobytes(), little_endian, **fields)


def compressed_message(data, description):
    return serialised(COMPRESSED, bytes(data), format=description)


class Publisher:
    device = None
    """As the rig describes it."""

    def __init__(self, topic, compressed, pictures):
        self._topic, self._type = topic, load_type(COMPRESSED if compressed else RAW)
        self._domain = open_domain(ROS2)  # here, since two threads must not open it at once
        height, width = pictures.shape[1:3]
        messages = [
            # The quality is image_transport's default.
            compressed_message(simplejpeg.encode_jpeg(each, 95, "RGB", "420"), "rgb8; jpeg compressed bgr8")
            if compressed
            else raw_message(each[..., ::-1], "bgr8", width, height, padding=8)
            for each in pictures
        ]
        self._messages = [bytearray(each + bytes(-len(each) % 4)) for each in messages]
        self._closing, self._thread = threading.Event(), threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        writer, rate_hz = None, 30
        while not self._closing.wait(-time.monotonic() % (1 / rate_hz)):
            if not (device := self.device):
                continue
            rate_hz = device["rate_hz"]
            if device["state"] == "unplugged":
                writer = writer and writer.participant.close()
                continue
            writer = writer or Participant(ROS2).writer(self._topic, self._type, Qos())
            if device["state"] == "on":
                message = self._messages[round(time.monotonic() * rate_hz) % len(self._messages)]
                struct.pack_into("<iI", message, 4, *divmod(time.time_ns() - round(device["delay_s"] * 1e9), 10**9))
                writer.write(message)
        if writer:
            writer.participant.close()

    def close(self):
        self._closing.set()
        self._thread.join()

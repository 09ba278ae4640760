"""An owner's ROS 2 robot, on loopback. Every byte that it sends or reads goes through rosbags' codec, not ours."""

import time
import uuid
from pathlib import Path

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from x2w_hw.profile import STAND_IN, parse_profile
from x2w_hw.ros2.message_types import load_type, package_files
from x2w_hw.ros2.participant import Participant
from x2w_hw.ros2.settings import Qos
from x2w_hw.ros2.simulated import PACKAGE as X2W_MSGS
from x2w_proto.toml_file import read_toml

ACME_MSGS = Path(__file__).parent / "acme_msgs"
FILES = package_files([ACME_MSGS, X2W_MSGS])
STORE = get_typestore(Stores.ROS2_HUMBLE)
for type_name, file in FILES.items():
    STORE.register(get_types_from_msg(file.read_text(), type_name))

LOOPBACK = {"domain": 230, "interface": "lo"}
VALUES = ("position", "velocity", "effort")
ACME_STATE = {
    "type": "acme_msgs/JointArray",
    "max_temperature": 80,
    "fields": {field: f"joints.{field}" for field in ("name", *VALUES)}
    | {"temperature": ["joints.coil_temp", "joints.motor_temp"], "fault": ["joints.error", "bus_error"]}
    | {"stamp": "header.meas_stamp"},
}
ACME_COMMAND = {
    "type": "acme_msgs/CommandArray",
    "fields": {field: f"joints.{field}" for field in ("name", *VALUES, "stiffness", "damping")}
    | {"stamp": "header.stamp", "sequence": "header.sequence"},
    "constants": {"joints.mode": 3, "header.frame_id": "base"},
}
PATIENCE_S = 30


def owner_profile(state=({},), command=({},), drives=(), **changes):
    """The stand-in, as if every guess were confirmed. Its topics are new, so that no two tests hear each other."""
    prefix = f"/test_{uuid.uuid4().hex}"
    fields = read_toml(STAND_IN, "robot profile") | {"name": "acme", "guessed": [], "cameras": [], "ros2": LOOPBACK}
    fields["drives"] |= {"kind": "ros2", "packages": [str(ACME_MSGS)], **dict(drives)}
    for side, entries in (("state", state), ("command", command)):
        fields["drives"][side] = [{"topic": f"{prefix}/{side}{index}"} | entry for index, entry in enumerate(entries)]
    return parse_profile(fields | changes, STAND_IN)


def make(type_name, *values):
    return STORE.types[type_name](*values)


def encode(message):
    data = bytes(STORE.serialize_cdr(message, message.__msgtype__))
    return data + bytes(-len(data) % 4)


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return result


class RosRobot:
    """Change `names`, `values`, `heat` and `errors`, and then `publish`."""

    def __init__(self, profile, label="", reliability="best_effort"):
        self.participant, qos = Participant(profile.ros2, label), Qos(reliability=reliability, depth=10)
        drives, self.all_names = profile.drives, list(profile.drive_groups)
        self.writers = [self.participant.writer(each.topic, load_type(each.type, FILES), qos) for each in drives.state]
        self.readers = [self.participant.reader(one.topic, load_type(one.type, FILES), qos) for one in drives.command]
        self.names = [
            [self.all_names[column] for column in each.columns(profile.drive_groups)] for each in drives.state
        ]
        self.values = np.zeros((3, profile.drive_count))
        self.values[0, : len(profile.joints)] = profile.per_joint("home")
        self.heat, self.errors, self.bus_error, self.clock, self.clock_step = {}, {}, 0, 0, 1

    def publish(self):
        self.clock += self.clock_step
        for writer, names in zip(self.writers, self.names, strict=True):
            if names:
                assert writer.write(encode(self.state(writer.message.name, names)))

    def state(self, type_name, names):
        stamp = make("builtin_interfaces/msg/Time", 0, self.clock)
        columns = [self.all_names.index(name) if name in self.all_names else 0 for name in names]
        if type_name == "sensor_msgs/msg/JointState":
            values = np.ascontiguousarray(self.values[:, columns])
            return make(type_name, make("std_msgs/msg/Header", stamp, ""), names, *values)
        joints = [
            make("acme_msgs/msg/Joint", name, *values, 40, self.heat.get(name, 40), self.errors.get(name, 0))
            for name, values in zip(names, self.values[:, columns].T, strict=True)
        ]
        return make(type_name, make("acme_msgs/msg/MessageHeader", stamp, 0, "base", stamp), joints, self.bus_error)

    def commands(self, topic=0):
        reader = self.readers[topic]
        return [STORE.deserialize_cdr(data, reader.message.name) for data in iter(reader.take, None)]

    def close(self):
        self.participant.close()

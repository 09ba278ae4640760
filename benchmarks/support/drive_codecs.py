"""The stand-in's drives as ROS 2 messages, read and written as a user of cyclonedds' or rosbags' codec would."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from x2w_hw.profile import STAND_IN, Profile, parse_profile
from x2w_hw.ros2.message_types import idl_struct, load_type, package_files
from x2w_proto.arrays import Array
from x2w_proto.toml_file import read_toml

MEASURED = ("position", "velocity", "effort")
COMMANDED = (*MEASURED, "stiffness", "damping")
SHAPES = ("structs", "arrays")
"""A struct for each joint, as the X2W's maker uses on other robots, or parallel arrays, as in JointState."""
DEFINITIONS = {
    "State": "string name\n" + "".join(f"float64 {field}\n" for field in MEASURED),
    "Command": "string name\n" + "".join(f"float64 {field}\n" for field in COMMANDED),
    "StateStructs": "std_msgs/Header header\nState[] joints\n",
    "CommandStructs": "std_msgs/Header header\nCommand[] joints\n",
    "StateArrays": "std_msgs/Header header\nstring[] name\n" + "".join(f"float64[] {field}\n" for field in MEASURED),
    "CommandArrays": "std_msgs/Header header\nstring[] name\n" + "".join(f"float64[] {field}\n" for field in COMMANDED),
}


def write_package(folder: Path) -> Path:
    (package := folder / "bench_msgs").mkdir()
    for name, text in DEFINITIONS.items():
        (package / f"{name}.msg").write_text(text)
    return package


def bench_profile(package: Path, shape: str, prefix: str) -> Profile:
    def entry(side: str, fields: tuple[str, ...]) -> dict[str, Any]:
        paths = {field: f"joints.{field}" if shape == "structs" else field for field in ("name", *fields)}
        kind = {"type": f"bench_msgs/{side}{shape.title()}", "qos": {"reliability": "best_effort", "depth": 1}}
        return kind | {"topic": f"{prefix}/{side}", "fields": paths | {"stamp": "header.stamp"}}

    fields = read_toml(STAND_IN, "robot profile") | {"name": "bench", "guessed": [], "cameras": []}
    fields["drives"] |= {"kind": "ros2", "packages": [str(package)]}
    fields["drives"] |= {"state": [entry("State", MEASURED)], "command": [entry("Command", COMMANDED)]}
    return parse_profile(fields | {"ros2": {"domain": 230, "interface": "lo"}}, STAND_IN)


class PeerCodec:
    """Between a table with a column for each of `names`, and the bytes of a "State" or a "Command"."""

    def __init__(self, library: str, package: Path, shape: str, names: list[str]) -> None:
        self._shape, self._names, self._columns = shape, names, {name: index for index, name in enumerate(names)}
        files = package_files([package])
        full = {name.split("/")[-1]: name for name in (*files, "std_msgs/msg/Header", "builtin_interfaces/msg/Time")}
        self._full = {side: full[side + shape.title()] for side in ("State", "Command")}
        self._array: Callable[[Array], Any]
        if library == "rosbags":
            store = get_typestore(Stores.ROS2_HUMBLE)
            for name, file in files.items():
                store.register(get_types_from_msg(file.read_text(), name))
            self._types = {short: store.types[name] for short, name in full.items()}
            self._dump, self._load, self._array = store.serialize_cdr, store.deserialize_cdr, np.asarray
        else:
            classes = {name: idl_struct(load_type(name, files)) for name in full.values()}
            self._types = {short: classes[name] for short, name in full.items()}
            self._dump = lambda message, _: message.serialize(use_version_2=False)
            self._load, self._array = lambda data, name: classes[name].deserialize(data), np.ndarray.tolist

    def encode(self, side: str, table: Array, stamp: float) -> bytes:
        types = self._types
        header = types["Header"](types["Time"](int(stamp), int(stamp % 1 * 1e9)), "")
        if self._shape == "structs":
            body = [[types[side](name, *row) for name, row in zip(self._names, table.T.tolist(), strict=True)]]
        else:
            body = [self._names, *map(self._array, table)]
        data = bytes(self._dump(types[side + self._shape.title()](header, *body), self._full[side]))
        return data + bytes(-len(data) % 4)

    def decode_state(self, data: bytes, table: Array) -> None:
        message, columns = self._load(data, self._full["State"]), self._columns
        if self._shape == "structs":
            joints = message.joints
            table.T[[columns[joint.name] for joint in joints]] = [(j.position, j.velocity, j.effort) for j in joints]
        else:
            table[:, [columns[name] for name in message.name]] = message.position, message.velocity, message.effort

"""Message definitions: ROS 2's standard ones, and an owner's `.msg` files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from cyclonedds.idl import make_idl_struct, types
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from x2w_hw.ros2.names import dds_type
from x2w_proto.errors import InputError

MAX_DEFINITION_BYTES = 100_000
MAX_FIXED_LENGTH = 10_000
FORMATS = {
    **{"bool": "?", "byte": "B", "char": "B", "float32": "f", "float64": "d"},
    **{
        "int8": "b",
        "int16": "h",
        "int32": "i",
        "int64": "q",
        "uint8": "B",
        "uint16": "H",
        "uint32": "I",
        "uint64": "Q",
    },
}
"""Of each kind of number, for `struct`."""


@dataclass(frozen=True)
class Member:
    name: str
    kind: "str | MessageType"
    """A key of FORMATS, "string", or a nested type."""
    is_array: bool = False
    length: int | None = None
    """Of an array whose length is fixed."""


@dataclass(frozen=True)
class MessageType:
    name: str
    members: tuple[Member, ...]
    type_hash: str
    """RIHS01, which ROS 2 shows beside a topic, and warns about if it is absent."""


def package_files(folders: Iterable[Path]) -> dict[str, Path]:
    """The definitions anywhere under folders that are named after their packages."""
    files: dict[str, Path] = {}
    for folder in folders:
        if not (found := sorted(folder.rglob("*.msg"))):
            raise InputError(f"there is no .msg file in {folder}. Correct `packages` under [drives].")
        files |= {f"{folder.name}/msg/{path.stem}": path for path in found}
    return files


def load_type(name: str, files: Mapping[str, Path] | None = None) -> MessageType:
    """`name` is `package/msg/Type`. `files` has the definition of each type that is not standard, by such names."""
    return _resolve(name, files or {}, get_typestore(Stores.EMPTY), ())


def _resolve(name: str, files: Mapping[str, Path], store: Typestore, within: tuple[str, ...]) -> MessageType:
    if name in within:
        raise InputError(f"the message type {name} contains itself, which ROS 2 does not allow. Correct {files[name]}.")
    members, fields = [], _fields(name, files, within)
    for member, (node, detail) in fields:
        is_array = node in (Nodetype.ARRAY, Nodetype.SEQUENCE)
        length = detail[1] if node == Nodetype.ARRAY else None
        if is_array:
            node, detail = detail[0]
        kind = _resolve(detail, files, store, (*within, name)) if node == Nodetype.NAME else detail[0]
        if isinstance(kind, str) and kind not in (*FORMATS, "string"):
            raise InputError(f'the field "{member}" of {name} is a {kind}. Only numbers and plain strings can be read.')
        if length is not None and not 0 < length <= MAX_FIXED_LENGTH:
            raise InputError(f'the array "{member}" of {name} has {length} items. Give it 1 to {MAX_FIXED_LENGTH}.')
        members.append(Member(member, kind, is_array, length))
    store.fielddefs[name] = [], fields
    # As ROS 2 does, since DDS has no empty structures.
    members = members or [Member("structure_needs_at_least_one_member", "uint8")]
    return MessageType(name, tuple(members), store.hash_rihs01(name))


def _fields(name: str, files: Mapping[str, Path], within: tuple[str, ...]) -> Any:
    if name not in files:
        if name not in _standard():
            user = f", which {within[-1]} uses," if within else ""
            raise InputError(
                f"the message type {name}{user} is not a standard one, and no {name.split('/')[-1]}.msg defines it.\n"
                "Add its package's folder to `packages` under [drives]."
            )
        return _standard()[name][1]
    try:
        with files[name].open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_DEFINITION_BYTES + 1)
        if len(text) > MAX_DEFINITION_BYTES:
            raise InputError(f"{files[name]} is too long for a message definition. Copy it from the robot again.")
        return get_types_from_msg(text + "\n", name)[name][1]
    except OSError as error:
        raise InputError(f"cannot read {files[name]}: {error.strerror}.") from error
    except TypesysError as error:
        raise InputError(f"{files[name]} is not a message definition. Each line needs a type and a name.") from error


@cache
def _standard() -> Any:
    return get_typestore(Stores.ROS2_HUMBLE).fielddefs


@cache
def idl_struct(message: MessageType) -> Any:
    """Cyclone's class for it. With this, Cyclone checks every message's shape in C before we see it."""
    fields = {}
    for member in message.members:
        kind = member.kind
        plain = {"string": str, "bool": bool, "char": types.uint8, "byte": types.uint8}
        item = idl_struct(kind) if isinstance(kind, MessageType) else plain.get(kind) or getattr(types, kind)
        if member.is_array:
            item = types.sequence[item] if member.length is None else types.array[item, member.length]
        fields[member.name] = item
    return make_idl_struct(message.name.split("/")[-1], dds_type(message.name), fields)

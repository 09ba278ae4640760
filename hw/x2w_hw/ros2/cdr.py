"""Where a message's fields lie in little-endian XCDR1. This is slow, and runs once for each shape of message.

After a header of four bytes, each number is aligned to its size. A string or a sequence starts with a 32-bit length.
A field is known by its path, such as `joints.position`, which passes through arrays without an index.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from x2w_hw.ros2.message_types import FORMATS, MessageType

HEADER = b"\0\1\0\0"
LENGTH = struct.Struct("<I")
SIZES = {kind: struct.calcsize(f"<{code}") for kind, code in FORMATS.items()}
MAX_PARTS = 4000
"""Of one message, which bounds the time that a huge one can take."""

Value = bool | int | float | str


class MalformedError(ValueError):
    pass


@dataclass
class Places:
    numbers: defaultdict[str, list[range]] = field(default_factory=lambda: defaultdict(list))
    """The offsets of each path's values, in runs."""
    strings: defaultdict[str, list[tuple[int, bytes]]] = field(default_factory=lambda: defaultdict(list))
    lengths: list[int] = field(default_factory=list)
    """The offsets of all lengths. Two messages that agree in those have every field in the same place."""

    def offsets(self, path: str) -> list[int]:
        return [offset for run in self.numbers[path] for offset in run]


def _aligned(offset: int, size: int) -> int:
    return offset + (len(HEADER) - offset) % size


def locate(message: MessageType, data: bytes | bytearray) -> Places:
    if data[:2] != HEADER[:2]:
        raise MalformedError(f"has the encoding 0x{data[:2].hex()}, and not ROS 2's little-endian CDR")
    walk = _Walk(data)
    walk.through(message, "")
    # Up to three bytes are padding. More means that the sender's definition has fields that ours lacks.
    if not 0 <= len(data) - walk.offset < 4:
        raise MalformedError(f"has {len(data)} bytes where its definition gives {walk.offset}")
    return walk.places


class _Walk:
    def __init__(self, data: bytes | bytearray) -> None:
        self._data, self._parts = data, 0
        self.offset, self.places = len(HEADER), Places()

    def through(self, message: MessageType, prefix: str) -> None:
        for member in message.members:
            path, kind = prefix + member.name, member.kind
            count = (member.length or self._length()) if member.is_array else 1
            self._parts += 1 if isinstance(kind, str) and kind != "string" else count
            if self._parts > MAX_PARTS:
                raise MalformedError(f"has more than {MAX_PARTS} parts")
            if isinstance(kind, MessageType):
                for _ in range(count):
                    self.through(kind, f"{path}.")
            elif kind == "string":
                for _ in range(count):
                    length = self._length()  # with the closing zero
                    text = bytes(self._data[self.offset : self.offset + length - 1])
                    self.places.strings[path].append((self.offset, text))
                    self.offset += length
            elif count:  # an empty sequence is not padded
                start = _aligned(self.offset, SIZES[kind])
                self.offset = start + count * SIZES[kind]
                self.places.numbers[path].append(range(start, self.offset, SIZES[kind]))

    def _length(self) -> int:
        start = _aligned(self.offset, LENGTH.size)
        self.offset = start + LENGTH.size
        if self.offset > len(self._data):
            raise MalformedError("ends before its definition does")
        self.places.lengths.append(start)
        return LENGTH.unpack_from(self._data, start)[0]


def serialise(message: MessageType, lengths: Mapping[str, int], values: Mapping[str, Sequence[Value]]) -> bytearray:
    """Sequences have the given lengths and paths the given values, in order. All else is empty or zero."""
    data, left = bytearray(HEADER), {path: iter(given) for path, given in values.items()}

    def put(code: str, value: Value) -> None:
        data.extend(bytes(_aligned(len(data), struct.calcsize(f"<{code}")) - len(data)))
        data.extend(struct.pack(f"<{code}", value))

    def write(message: MessageType, prefix: str) -> None:
        for member in message.members:
            path, kind = prefix + member.name, member.kind
            count = (member.length or lengths.get(path, 0)) if member.is_array else 1
            if member.is_array and not member.length:
                put("I", count)
            if isinstance(kind, MessageType):
                for _ in range(count):
                    write(kind, f"{path}.")
            elif kind == "string":
                for _ in range(count):
                    text = str(next(left[path]) if path in left else "").encode() + b"\0"
                    put("I", len(text))
                    data.extend(text)
            elif path in left:
                for _ in range(count):
                    put(FORMATS[kind], next(left[path]))
            elif count:
                data.extend(bytes(_aligned(len(data), SIZES[kind]) - len(data) + count * SIZES[kind]))

    write(message, "")
    data[3] = -len(data) % 4  # XTypes has the header say how much of the end is padding
    data.extend(bytes(data[3]))
    return data


def picker(places: Iterable[tuple[int, str]]) -> struct.Struct:
    """Unpacks only what lies at these rising offsets, each with its `struct` code, in one call."""
    codes, end = ["<"], 0
    for offset, code in places:
        codes.append(f"{offset - end}x{code}")
        end = offset + struct.calcsize(f"<{code}")
    return struct.Struct("".join(codes))

"""Reads the numbers of named joints straight from a message's bytes.

A message is parsed in full only if its shape is new. A shape is every length in it and every joint's name, and
each message is compared with that before a number is read, so a new order of joints can't pass for the old one.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from x2w_hw.ros2.cdr import MalformedError, Places, locate, picker
from x2w_hw.ros2.field_paths import FLOATS, NUMBERS, TEXT, Leaf, find_leaf, find_stamp, require_distinct
from x2w_hw.ros2.message_types import MessageType
from x2w_proto.arrays import Array
from x2w_proto.local_messages import EFFORT

MAX_BYTES = 65_536
MAX_SHAPES = 8
"""That are remembered. Several publishers may share a topic, each with its own joints."""
NO_COLUMN = -1
"""Of a value that stands for the whole message."""


class Picked:
    """Some numbers of one shape of message. `keys` says whose each is."""

    def __init__(self, found: list[tuple[int, str, int]]) -> None:
        found.sort()
        self.keys = [key for _, _, key in found]
        self.unpack = picker((offset, code) for offset, code, _ in found).unpack_from


class Shape:
    def __init__(self, decoder: "Decoder", data: bytes) -> None:
        self._places = places = locate(decoder.message, data)
        texts = places.strings[decoder.name.path]
        marks = [(0, "H"), *((at, "I") for at in places.lengths), *((at, f"{len(text)}s") for at, text in texts)]
        self._size, self._marks = len(data), picker(sorted(marks)).unpack_from
        self._expected = self._marks(data)
        self._column_at = [decoder.columns.get(text) for _, text in texts]
        self.names = [text.decode(errors="replace") for _, text in texts]
        known = [column for column in self._column_at if column is not None]
        if len(set(known)) < len(known):
            twice = self._column_at.index(max(known, key=known.count))
            raise MalformedError(f'names "{self.names[twice]}" twice')
        self.columns = np.array(known, int)
        values = Picked(
            [
                (offset, code, row * decoder.width + column)
                for row, leaf in decoder.rows.items()
                if row != EFFORT or places.numbers[leaf.path]  # a JointState may leave it empty
                for offset, code, column in self._find([leaf])
            ]
        )
        self._values, self._cells = values.unpack, np.array(values.keys, int)
        self.temperatures, self.faults = Picked(self._find(decoder.temperatures)), Picked(self._find(decoder.faults))
        self.stamp = picker((places.offsets(leaf.path)[0], "iI") for leaf in decoder.stamps).unpack_from
        self.last_stamp: tuple[int, ...] = ()

    def fits(self, data: bytes) -> bool:
        return len(data) == self._size and self._marks(data) == self._expected

    def copy_values(self, data: bytes, table: Array) -> None:
        table.put(self._cells, np.fromiter(self._values(data), float, len(self._cells)))

    def _find(self, leaves: Sequence[Leaf]) -> list[tuple[int, str, int]]:
        return [found for leaf in leaves for found in _values_of(leaf, self._places, self._column_at)]


def _values_of(leaf: Leaf, places: Places, column_at: Sequence[int | None]) -> list[tuple[int, str, int]]:
    columns = column_at if leaf.array else [NO_COLUMN]
    if (count := sum(map(len, places.numbers[leaf.path]))) != len(columns):
        raise MalformedError(f'has {count} values of "{leaf.path}" for {len(columns)} names')
    pairs = zip(places.offsets(leaf.path), columns, strict=True)
    return [(offset, leaf.code, column) for offset, column in pairs if column is not None]


class Decoder:
    """For the given `columns` of tables whose columns are `names`. `rows` has the path of each row, or None."""

    def __init__(
        self,
        message: MessageType,
        names: Sequence[str],
        columns: Sequence[int],
        *,
        name: str,
        rows: Sequence[str | None],
        temperatures: Sequence[str] = (),
        faults: Sequence[str] = (),
        stamp: str | None = None,
    ) -> None:
        self.message, self.width = message, len(names)
        self.columns: Mapping[bytes, int] = {names[column].encode(): column for column in columns}
        self.name = find_leaf(message, name, TEXT, per_joint=True)
        self.rows = {row: find_leaf(message, path, FLOATS, per_joint=True) for row, path in enumerate(rows) if path}
        self.temperatures = [find_leaf(message, path, NUMBERS, per_joint=True) for path in temperatures]
        self.faults = [find_leaf(message, path, NUMBERS, per_joint=None) for path in faults]
        self.stamps = [find_stamp(message, stamp)] if stamp else []
        require_distinct(message, [*self.rows.values(), *self.temperatures, *self.faults])
        self._shapes: list[Shape] = []

    def known_shape(self, data: bytes) -> Shape | None:
        for shape in self._shapes:
            if shape.fits(data):
                return shape
        return None

    def new_shape(self, data: bytes) -> Shape:
        """Raises MalformedError."""
        if len(data) > MAX_BYTES:
            raise MalformedError(f"has {len(data)} bytes, over the limit of {MAX_BYTES}")
        self._shapes = [Shape(self, data), *self._shapes[: MAX_SHAPES - 1]]
        return self._shapes[0]

"""A message for named joints that is laid out once, and whose numbers are then filled in place."""

import struct
from collections.abc import Mapping, Sequence

import numpy as np

from x2w_hw.drive_settings import CommandFields
from x2w_hw.ros2.cdr import HEADER, SIZES, Value, locate, serialise
from x2w_hw.ros2.field_paths import FLOATS, INTEGERS, NUMBERS, TEXT, find_leaf, find_stamp, require_distinct
from x2w_hw.ros2.message_types import MessageType
from x2w_hw.ros2.wall_clock import WallClock
from x2w_proto.arrays import Array
from x2w_proto.errors import InputError

STAMP = struct.Struct("<iI")


class Encoder:
    """It sends the given `columns` of tables whose columns are `names`, and whose rows are a DriveCommand's."""

    def __init__(
        self,
        message: MessageType,
        fields: CommandFields,
        names: Sequence[str],
        columns: Sequence[int],
        constants: Mapping[str, Value],
    ) -> None:
        paths = (fields.position, fields.velocity, fields.effort, fields.stiffness, fields.damping)
        rows = {row: find_leaf(message, path, FLOATS, per_joint=True) for row, path in enumerate(paths) if path}
        stamps = [find_stamp(message, path) for path in fields.stamp]
        counters = [find_leaf(message, fields.sequence, INTEGERS, per_joint=False)] if fields.sequence else []
        leaves, values = [*rows.values(), *stamps, *counters], dict[str, Sequence[Value]]()
        if fields.name:
            leaves.append(find_leaf(message, fields.name, TEXT, per_joint=True))
            values[fields.name] = [names[column] for column in columns]
        for path, value in constants.items():
            leaves.append(find_leaf(message, path, TEXT if isinstance(value, str) else NUMBERS, per_joint=None))
            values[path] = [value] * len(columns)
        require_distinct(message, leaves)
        for leaf in leaves:
            if leaf.length not in (None, len(columns)):
                raise InputError(
                    f'the array "{leaf.array}" of {message.name} has {leaf.length} items, '
                    f"but its topic is given {len(columns)} joints. Correct `joints` under [drives]."
                )
        try:
            self._data = serialise(message, {leaf.array: len(columns) for leaf in leaves if leaf.array}, values)
        except (struct.error, OverflowError) as error:
            raise InputError(f"one of {constants} does not fit its field of {message.name}: {error}.") from error

        places = locate(message, self._data)
        self._fills = []
        for kind in {leaf.kind for leaf in rows.values()}:
            chosen, size = {row: leaf for row, leaf in rows.items() if leaf.kind == kind}, SIZES[kind]
            view = np.frombuffer(self._data, f"<f{size}", (len(self._data) - len(HEADER)) // size, len(HEADER))
            slots = [(at - len(HEADER)) // size for leaf in chosen.values() for at in places.offsets(leaf.path)]
            cells = [row * len(names) + column for row in chosen for column in columns]
            self._fills.append((view, np.array(slots), np.array(cells)))
        self._stamps = [places.offsets(leaf.path)[0] for leaf in stamps]
        self._counters = [
            (struct.Struct(f"<{leaf.code.upper()}"), places.offsets(leaf.path)[0], 256 ** SIZES[leaf.kind])
            for leaf in counters
        ]
        self._clock, self._count = WallClock(), 0

    def encode(self, table: Array, monotonic_s: float) -> bytearray:
        """The same buffer each time."""
        data = self._data
        for view, slots, cells in self._fills:
            view[slots] = table.take(cells)
        seconds, nanoseconds = self._clock.stamp(monotonic_s)
        for offset in self._stamps:
            STAMP.pack_into(data, offset, seconds, nanoseconds)
        for counter, offset, span in self._counters:
            counter.pack_into(data, offset, self._count % span)
        self._count += 1
        return data

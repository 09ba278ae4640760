"""The measurements and the health of the drives on one state topic."""

import math
from collections.abc import Collection, Sequence

from x2w_hw.drive_settings import StateTopic
from x2w_hw.ros2.cdr import MalformedError
from x2w_hw.ros2.decoder import NO_COLUMN, Decoder, Shape
from x2w_hw.ros2.participant import Reader
from x2w_proto.arrays import Array

NEW_SHAPES_PER_TICK = 2
"""Each takes a good part of a tick."""
NAMES_SHOWN = 30
SENDER_KEPT_S = 1.2
"""Longer than the period of a stray publisher at 1 Hz."""

Alarms = dict[int, tuple[float, float]]
"""For a column, the offending value and when it was read."""


class JointReader:
    """It writes its `columns` of `values`, and when each was read into `read_at`."""

    def __init__(
        self,
        reader: Reader,
        entry: StateTopic,
        names: Sequence[str],
        columns: Sequence[int],
        values: Array,
        read_at: Array,
    ) -> None:
        fields = entry.fields
        self._decoder = Decoder(
            reader.message,
            names,
            columns,
            name=fields.name,
            rows=(fields.position, fields.velocity, fields.effort),
            temperatures=fields.temperature,
            faults=fields.fault,
            stamp=fields.stamp,
        )
        self.reader, self.columns, self._names, self._values, self._read_at = reader, columns, names, values, read_at
        self._depth, self._healthy, self._hottest = (
            entry.qos.depth,
            frozenset(entry.healthy_codes),
            entry.max_temperature,
        )
        self.heard_at = -math.inf
        """When a usable message was last read, whichever joints it had."""
        self.faulty: Alarms = {}
        self.overheated: Alarms = {}
        self.only_from: Collection[int] | None = None
        """The writers that count, if not all do."""
        self._refusal, self._names_heard = "", list[str]()
        self._senders: dict[int, tuple[Shape, float]] = {}

    def discard(self) -> None:
        for _ in range(self._depth):
            self.reader.take()

    def read(self, now: float) -> None:
        """Every waiting message is looked at, so a fault that only one of them reports is not missed."""
        reader, may_learn = self.reader, NEW_SHAPES_PER_TICK
        for _ in range(self._depth):
            if (data := reader.take()) is None:
                return
            if self.only_from is not None and reader.sender not in self.only_from:
                self._refusal = "is not from the simulator that this controller started with. Restart the controller"
                continue
            if (shape := self._decoder.known_shape(data)) is None:
                if (may_learn := may_learn - 1) < 0:
                    continue
                try:
                    shape = self._decoder.new_shape(data)
                except MalformedError as error:
                    self._refusal = f"{error}. Compare `fields` and the .msg files with the robot's"
                    continue
            if self._has_double(shape, now):
                self._refusal = "has joints that a second program reports too. End the stray one"
                continue
            self._use(shape, data, now)

    def _has_double(self, shape: Shape, now: float) -> bool:
        """Neither of two publishers of one joint can be believed, so its state then grows old."""
        sender, senders = self.reader.sender, self._senders
        senders[sender] = shape, now
        if len(senders) == 1:
            return False
        self._senders = senders = {each: last for each, last in senders.items() if now - last[1] < SENDER_KEPT_S}
        own = set(shape.columns.tolist())
        return any(
            each != sender and not own.isdisjoint(other.columns.tolist()) for each, (other, _) in senders.items()
        )

    def _use(self, shape: Shape, data: bytes, now: float) -> None:
        codes = shape.faults.unpack(data)
        if self.faulty or not self._healthy.issuperset(codes):
            pairs = zip(shape.faults.keys, codes, strict=True)
            _update(self.faulty, [(column, code, code not in self._healthy) for column, code in pairs], now)
        if self._hottest is not None and (degrees := shape.temperatures.unpack(data)):
            limit = self._hottest
            if self.overheated or not max(degrees) <= limit:  # a NaN, for no sensor, could hide the others from `max`
                pairs = zip(shape.temperatures.keys, degrees, strict=True)
                _update(self.overheated, [(column, value, value > limit) for column, value in pairs], now)
        # A driver that has lost its bus may go on publishing its last sample. Some never set the stamp at all.
        if (stamp := shape.stamp(data)) == shape.last_stamp and any(stamp):
            self._refusal = "repeats the stamp of the one before. Check the driver's link to its drives"
            return
        shape.copy_values(data, self._values)
        self._read_at[shape.columns] = self.heard_at = now
        shape.last_stamp, self._refusal, self._names_heard = stamp, "", shape.names

    def why_unheard(self, since: float) -> str:
        """The cause and its remedy, if any of its joints has not been read since then."""
        topic = self.reader.topic
        if not (absent := [self._names[column] for column in self.columns if self._read_at[column] < since]):
            return ""
        if self.heard_at >= since:
            has = ", ".join(name[:60] for name in self._names_heard[:NAMES_SHOWN]) or "no names"
            return (
                f'{topic} lacks the joint "{absent[0]}", and has {has}. '
                "Check that drive, and that the profile names it as the robot does"
            )
        if self._refusal:
            return self.reader.problem or f"the last message on {topic} {self._refusal}"
        return self.reader.problem or (
            f"{topic} has a publisher, but no message comes that fits {self.reader.message.name}. "
            "Check that the drives are on, and compare the .msg files with the robot's"
        )

    @property
    def alarm(self) -> str:
        for column, (code, _) in self.faulty.items():
            whose = self.reader.topic if column == NO_COLUMN else f"the drive of {self._names[column]}"
            return f"{whose} reports the fault code {code}. Look it up in the maker's manual, and reset the drive"
        for column, (degrees, _) in self.overheated.items():
            return f"the drive of {self._names[column]} is at {degrees:g}, over {self._hottest:g}. Let it cool"
        return ""


def _update(alarms: Alarms, readings: list[tuple[int, float, bool]], now: float) -> None:
    """An alarm outlasts the tick that raised it."""
    for column, value, is_bad in readings:
        if is_bad:
            alarms[column] = value, now
        elif column in alarms and alarms[column][1] < now:
            del alarms[column]

"""Dynamixel X servos: their units, and the entries of the control table that they share."""

import math
from typing import NamedTuple

COUNTS_PER_TURN = 4096
RADIANS_PER_COUNT = math.tau / COUNTS_PER_TURN
RADIANS_PER_S_PER_UNIT = 0.229 * math.tau / 60
WATCHDOG_UNIT_S = 0.02
CURRENT_MODE = 0
ALERT = 0x80
"""In the error byte of every reply, for as long as there is a hardware error."""
HARDWARE_ERRORS = {
    0: "a wrong voltage",
    2: "overheating",
    3: "an encoder fault",
    4: "an electrical fault",
    5: "overload",
}
"""By bit."""


class Model(NamedTuple):
    number: int
    amperes_per_unit: float
    stall_torque: float  # N m
    stall_current: float  # A


MODELS = {
    "XL330-M077": Model(1190, 0.001, 0.215, 1.47),
    "XL330-M288": Model(1200, 0.001, 0.52, 1.47),
    "XC330-M288": Model(1240, 0.001, 1.1, 1.2),
    "XM430-W350": Model(1020, 0.00269, 4.1, 2.3),
}


class Entry(NamedTuple):
    address: int
    size: int

    def encode(self, value: int) -> list[int]:
        return list(value.to_bytes(self.size, "little", signed=value < 0))


MODEL_NUMBER = Entry(0, 2)
RETURN_DELAY = Entry(9, 1)
OPERATING_MODE = Entry(11, 1)
CURRENT_LIMIT = Entry(38, 2)
TORQUE_ENABLE = Entry(64, 1)
"""The entries before this one are in EEPROM, and can be written only while it is 0."""
HARDWARE_ERROR = Entry(70, 1)
BUS_WATCHDOG = Entry(98, 1)
GOAL_CURRENT = Entry(102, 2)
PRESENT_VELOCITY = Entry(128, 4)
PRESENT_POSITION = Entry(132, 4)

"""What a page may send. Anything else is refused whole."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from x2w_hw.operator.device import BASE_AXES, BODY_AXES, Button, Motion
from x2w_hw.operator.jogging import jog
from x2w_hw.operator.keys import PART_AXES
from x2w_proto.errors import InputError
from x2w_proto.validation import describe

MAX_MESSAGE_BYTES = 2048
MAX_PRESSES = 4
MAX_DISTANCE_M = 100.0
ABSENCES = {
    "hidden": "its tab was hidden",
    "outside": "the headset is not in VR",
    "blurred": "the headset's own menu is open",
    "tracking": "the headset lost tracking",
    "controller": "the headset lost a controller",
}
"""The reasons that a page can give for counting as lost."""


def _unit_rotation(pose: list[float]) -> list[float]:
    if abs(math.hypot(*pose[3:]) - 1) > 1e-3:
        raise ValueError("its quaternion's length is not 1")
    return pose


Rate = Annotated[float, Field(ge=-1, le=1)]
Coordinate = Annotated[float, Field(ge=-MAX_DISTANCE_M, le=MAX_DISTANCE_M)]
Pose = Annotated[list[Coordinate], Field(min_length=7, max_length=7), AfterValidator(_unit_rotation)]


class Message(BaseModel, strict=True, extra="forbid", allow_inf_nan=False):
    """The whole of a viewer's input: what it leaves out is not held."""

    stamp: float
    """The newest that the page has had from the server."""
    pictures: Annotated[int, Field(ge=0)] = 0
    """How many sets of pictures it has drawn."""
    presses: Annotated[list[Button], Field(max_length=MAX_PRESSES)] = []
    claim: bool = False
    away: str = ""
    part: str = ""
    """The one that is jogged. Without it, rates are those of the base and the body."""
    rates: dict[str, Rate] = {}
    clutched: dict[str, Pose] = {}
    grips: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}

    def motion(self, hands: Sequence[str]) -> Motion:
        return replace(jog(self.part, self.rates, hands), clutched=self.clutched, grips=self.grips)


def parse_message(text: str, hands: Sequence[str]) -> Message:
    try:
        message = Message.model_validate_json(text)
    except ValidationError as error:
        raise InputError(describe(error)) from error
    for kind, named, known in (
        ("hand", (*message.clutched, *message.grips), hands),
        ("part", (message.part,), ("", *PART_AXES)),
        ("axis", message.rates, PART_AXES.get(message.part, (*BASE_AXES, *BODY_AXES))),
        ("absence", (message.away,), ("", *ABSENCES)),
    ):
        if unknown := [name for name in named if name not in known]:
            raise InputError(f'unknown {kind} "{unknown[0]}"')
    return message

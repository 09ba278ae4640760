"""The profile's `[operator]`: how fast an operator moves the robot, and the devices for that."""

from typing import Annotated, Literal

from pydantic import Field

from x2w_hw.operator.gamepad.settings import GamepadSettings
from x2w_hw.operator.leader.settings import LeaderSettings
from x2w_hw.sections import Number, Positive, Section

BodyAxis = Literal["rise", "lean", "twist", "look_left", "look_up"]


class OperatorSettings(Section):
    axes: dict[BodyAxis, dict[str, Number]] = Field(default_factory=dict)
    """For each, the speeds of its joints at full rate, in rad/s."""
    hand_speed: Positive = 0.1  # m/s
    hand_turn_speed: Positive = 0.5  # rad/s
    base_speed: Positive = 0.2  # m/s
    base_turn_speed: Positive = 0.4  # rad/s
    joint_speed: Annotated[float, Field(strict=True, gt=0, le=1)] = 0.6
    """Of each joint's limit, whatever the device asks for. Grippers have all of theirs."""
    leader: LeaderSettings | None = None
    gamepad: GamepadSettings = GamepadSettings()

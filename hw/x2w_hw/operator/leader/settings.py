"""The profile's `[operator.leader]`. `docs/operator-devices.md` describes each field."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from x2w_hw.operator.leader.servos import MODELS
from x2w_hw.sections import Name, NonNegative, Positive, Section

FilePath = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
"""From the profile's folder."""
ServoId = Annotated[int, Field(strict=True, ge=0, le=252)]


class Bus(Section):
    port: FilePath
    baud: Literal[1_000_000, 2_000_000, 3_000_000, 4_000_000] = 1_000_000
    """Slower ones cannot carry 100 Hz."""


class LeaderJoint(Section):
    name: Name
    """Of the robot's joint, and of the joint in the leader's URDF."""
    bus: Name
    ids: Annotated[tuple[ServoId, ...], Field(min_length=1, max_length=2)]
    """Two for a pair of motors, which share the torque."""
    model: str
    max_current: Annotated[float, Field(strict=True, ge=0.01)]  # A, of each motor
    stiffness: Positive  # N m/rad
    damping: NonNegative  # N m s/rad
    gravity_gain: Annotated[float, Field(strict=True, ge=0, le=1.5)] = 0.0

    @field_validator("model")
    @classmethod
    def _is_known(cls, model: str) -> str:
        if model not in MODELS:
            raise ValueError(f'"{model}" is not among the servos with current control here: {", ".join(MODELS)}')
        return model

    @model_validator(mode="after")
    def _current_is_possible(self) -> Self:
        if self.max_current > (stall := MODELS[self.model].stall_current):
            raise ValueError(f"max_current is {self.max_current:g} A, and an {self.model} stalls at {stall:g} A")
        return self

    @property
    def current_limit(self) -> int:
        """In the servo's units."""
        return int(round(self.max_current / MODELS[self.model].amperes_per_unit, 6))


class LeaderSettings(Section):
    urdf: FilePath
    calibration: FilePath = "leader-calibration.json"
    touch_port: FilePath
    max_speed: Annotated[float, Field(strict=True, gt=0, le=4)] = 1.5  # rad/s
    buses: dict[Name, Bus]
    joints: Annotated[tuple[LeaderJoint, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        for joint in self.joints:
            if joint.bus not in self.buses:
                raise ValueError(f'the bus of "{joint.name}", "{joint.bus}", is not among the buses')
        mentions = [f'the joint "{joint.name}"' for joint in self.joints]
        mentions += [f'servo {servo} of the bus "{joint.bus}"' for joint, servo in self.servos]
        mentions += [f"the port {port}" for port in (self.touch_port, *(bus.port for bus in self.buses.values()))]
        for mention, count in Counter(mentions).items():
            if count > 1:
                raise ValueError(f"{mention} stands {count} times")
        return self

    @property
    def servos(self) -> list[tuple[LeaderJoint, int]]:
        return [(joint, servo) for joint in self.joints for servo in joint.ids]

"""The robot profile: one TOML file beside a URDF. `docs/profile.md` describes each field."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, model_validator

from x2w_proto.arrays import Array, Indices
from x2w_proto.contract import MAX_IMAGE_SIDE, Contract
from x2w_proto.errors import InputError
from x2w_proto.layout import Layout
from x2w_proto.rates import COMMAND_HZ
from x2w_proto.toml_file import read_toml
from x2w_proto.validation import describe

FORMAT_VERSION = 1
STAND_IN = Path(__file__).parent / "robots" / "x2w_stand_in.toml"

Name = Annotated[str, Field(min_length=1)]
Number = Annotated[float, Field(strict=True)]
Positive = Annotated[float, Field(strict=True, gt=0)]
NonNegative = Annotated[float, Field(strict=True, ge=0)]
Pixels = Annotated[int, Field(strict=True, gt=0, le=MAX_IMAGE_SIDE)]


class Section(BaseModel):
    # A misspelt limit must not pass as an absent one.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Joint(Section):
    name: Name
    group: Name
    home: Number
    range: tuple[Number, Number]
    max_velocity: Positive
    max_acceleration: Positive
    max_effort: Positive
    stiffness: Positive
    damping: Positive
    rotor_inertia: NonNegative = 0.0

    @model_validator(mode="after")
    def _home_in_range(self) -> Self:
        lower, upper = self.range
        if lower >= upper:
            raise ValueError(f'the range of "{self.name}" must rise, but is {lower} to {upper}')
        if not lower <= self.home <= upper:
            raise ValueError(f'the home of "{self.name}", {self.home}, is outside its range, {lower} to {upper}')
        return self


class Hand(Section):
    name: Name
    frame: Name
    arm: Name
    gripper: Name


class Camera(Section):
    name: Name
    frame: Name
    width: Pixels
    height: Pixels
    vertical_fov: Annotated[float, Field(strict=True, gt=0, lt=3)]


class Wheel(Section):
    name: Name
    position: tuple[Number, Number]
    heading: Number


class Base(Section):
    wheel_radius: Positive
    max_wheel_velocity: Positive
    max_wheel_acceleration: Positive
    max_wheel_effort: Positive
    wheel_damping: Positive
    wheels: Annotated[tuple[Wheel, ...], Field(min_length=3)]


class DriveSettings(Section):
    kind: Literal["simulator"]
    timeout_s: Positive


class Task(Section):
    prompt: Name
    time_limit_s: Positive


class Profile(Section):
    format_version: Literal[1]
    name: Name
    urdf: Name
    joints: Annotated[tuple[Joint, ...], Field(min_length=1)]
    hands: tuple[Hand, ...] = ()
    cameras: tuple[Camera, ...] = ()
    base: Base | None = None
    drives: DriveSettings
    tasks: dict[str, Task] = {}
    _path: Path = PrivateAttr()

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        _require_unique("joint or wheel", (*self.layout.joints, *self.layout.wheels))
        _require_unique("hand", self.layout.hands)
        _require_unique("camera", self.camera_names)
        for hand in self.hands:
            if hand.gripper not in self.layout.joints:
                raise ValueError(f'the gripper of "{hand.name}", "{hand.gripper}", is not among the joints')
            if not self.group_columns(hand.arm).size:
                raise ValueError(f'the arm of "{hand.name}", "{hand.arm}", is not the group of any joint')
        return self

    @property
    def path(self) -> Path:
        return self._path

    @property
    def urdf_path(self) -> Path:
        return self._path.parent / self.urdf

    @cached_property
    def layout(self) -> Layout:
        return Layout(
            joints=tuple(joint.name for joint in self.joints),
            hands=tuple(hand.name for hand in self.hands),
            wheels=tuple(wheel.name for wheel in self.base.wheels) if self.base else (),
        )

    @property
    def camera_names(self) -> tuple[str, ...]:
        return tuple(camera.name for camera in self.cameras)

    @property
    def drive_count(self) -> int:
        return len(self.layout.action_names)

    def per_joint(self, field: str) -> Array:
        return np.array([getattr(joint, field) for joint in self.joints], dtype=float)

    def per_drive(self, joint_field: str, wheel_field: str) -> Array:
        """One value for each joint, then the base's value for each wheel."""
        wheels = [getattr(self.base, wheel_field) for _ in self.layout.wheels]
        return np.concatenate([self.per_joint(joint_field), wheels])

    def group_columns(self, group: str) -> Indices:
        return np.flatnonzero([joint.group == group for joint in self.joints])

    def require_fit(self, contract: Contract, policy: str) -> None:
        """Refuse a policy that was not trained for this robot. `policy` says where it came from."""
        contract.require_robot(
            self.name, self.layout, self.camera_names, COMMAND_HZ, policy=policy, profile=str(self.path)
        )

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            raise InputError(f'unknown task "{name}". {self.path} defines: {", ".join(self.tasks) or "no tasks"}.')
        return self.tasks[name]


def _require_unique(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f'the {kind} name "{name}" stands {count} times')


def load_profile(path: Path | None = None) -> Profile:
    """The stand-in's, if no path is given."""
    path = path or STAND_IN
    fields = read_toml(path, "robot profile")
    version = fields.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has format_version {version}, and this release reads {FORMAT_VERSION}. Upgrade it.")
    try:
        profile = Profile.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"the robot profile {path} is malformed: {describe(error)}.") from error
    profile._path = path
    return profile

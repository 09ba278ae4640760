"""What any set of cameras gives. Times are seconds on the robot's monotonic clock."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from x2w_proto.arrays import Image

STALE_S = 0.3
"""A frame older than this makes the robot hold."""


@dataclass(frozen=True)
class CameraFrame:
    image: Image
    """RGB. No driver ever writes to it again."""
    captured_at: float


@dataclass(frozen=True)
class ImuSample:
    """In the camera's frame: x to the image's right, y down, z forward."""

    acceleration: tuple[float, float, float]
    """m/s², gravity's reaction included."""
    angular_velocity: tuple[float, float, float]
    """rad/s."""
    captured_at: float
    """Of the older of the two readings."""


class Cameras(Protocol):
    """Only `close` may block."""

    def latest(self) -> Mapping[str, CameraFrame]:
        """The newest frame of each camera that has given one. A lost camera's frame grows old."""
        ...

    def imu(self) -> Mapping[str, ImuSample]:
        """The newest sample of each camera whose IMU is on and has given one."""
        ...

    def problems(self) -> Mapping[str, str]:
        """For each camera that is known to be failing, the cause and its remedy. One that is starting has none."""
        ...

    def close(self) -> None: ...

"""The cameras as the runtime sees them, and the driver for the simulator's."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from x2w_hw.profile import Profile
from x2w_proto.arrays import Image
from x2w_proto.local_socket import connect
from x2w_proto.run_folder import CAMERAS

STAMP = np.dtype(np.float64)


@dataclass(frozen=True)
class CameraFrame:
    image: Image
    captured_at: float
    """Seconds on the robot's monotonic clock."""


class Cameras(Protocol):
    def latest(self) -> Mapping[str, CameraFrame]:
        """The newest frame of each camera that has given one. It never blocks; a lost camera's frame grows old."""
        ...

    def problems(self) -> Mapping[str, str]:
        """For each camera that is known to be failing, the cause and its remedy."""
        ...

    def close(self) -> None: ...


def camera_signature(profile: Profile) -> list[str]:
    """What both ends of the simulator's camera socket must agree on."""
    return [f"{camera.name} {camera.width}x{camera.height}" for camera in profile.cameras]


def pack_frames(images: Mapping[str, Image], captured_at: float) -> bytes:
    """The capture time, then each image's pixels in the profile's order."""
    return b"".join([STAMP.type(captured_at).tobytes(), *(image.tobytes() for image in images.values())])


class SimulatorCameras:
    def __init__(self, profile: Profile, run_dir: Path) -> None:
        self._cameras = profile.cameras
        self._peer = connect(run_dir, CAMERAS, camera_signature(profile))
        self._frames: dict[str, CameraFrame] = {}

    def latest(self) -> Mapping[str, CameraFrame]:
        while packed := self._peer.receive_large():
            captured_at, offset = float(np.frombuffer(packed, STAMP, 1)[0]), STAMP.itemsize
            self._frames = {}
            for camera in self._cameras:
                image = np.ndarray((camera.height, camera.width, 3), np.uint8, packed, offset)
                self._frames[camera.name] = CameraFrame(image, captured_at)
                offset += image.nbytes
        return self._frames

    def problems(self) -> Mapping[str, str]:
        return {}

    def close(self) -> None:
        self._peer.close()


def open_cameras(profile: Profile, run_dir: Path) -> Cameras:
    return SimulatorCameras(profile, run_dir)

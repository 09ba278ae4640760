"""The simulator's cameras, which arrive together over one local socket."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from x2w_hw.cameras.frames import CameraFrame, ImuSample
from x2w_hw.profile import Profile
from x2w_proto.arrays import Image
from x2w_proto.local_socket import connect
from x2w_proto.run_folder import CAMERAS

STAMP = np.dtype(np.float64)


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

    def imu(self) -> Mapping[str, ImuSample]:
        return {}

    def problems(self) -> Mapping[str, str]:
        return {}

    def close(self) -> None:
        self._peer.close()

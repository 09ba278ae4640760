"""The cameras as the runtime sees them. A camera's SDK is imported only by that camera's own process."""

from pathlib import Path

from x2w_hw.camera_settings import SimulatorSource
from x2w_hw.cameras.frames import CameraFrame, Cameras, ImuSample
from x2w_hw.cameras.real import RealCameras
from x2w_hw.cameras.simulator import SimulatorCameras, camera_signature, pack_frames
from x2w_hw.profile import Profile

__all__ = ["CameraFrame", "Cameras", "ImuSample", "camera_signature", "open_cameras", "pack_frames"]


def open_cameras(profile: Profile, run_dir: Path) -> Cameras:
    """Returns at once. Real cameras give their first frames a second or more later."""
    if any(isinstance(camera.source, SimulatorSource) for camera in profile.cameras):
        return SimulatorCameras(profile, run_dir)
    return RealCameras(profile)

"""What passes between a camera's process and the runtime.

Pixels lie in shared slots. A report hands a slot to the runtime, and one byte with its number hands it back. Only the
owner touches a slot, and the socket's system calls order the memory accesses on any processor.
"""

import mmap

import numpy as np
from pydantic import BaseModel

from x2w_hw.camera_settings import Camera
from x2w_hw.cameras.frames import ImuSample
from x2w_proto.arrays import Image

SLOTS = 3
MAX_REPORT_BYTES = 1 << 16
MAX_PROBLEM_CHARACTERS = 1000


class Report(BaseModel):
    """Any report is a sign of life."""

    opening: bool = False
    """The next report may take long."""
    slot: int | None = None
    captured_at: float = 0.0
    imu: ImuSample | None = None
    problem: str = ""
    """Why there is no frame. Beside a frame, what is wrong in spite of it."""


def slots_size(camera: Camera) -> int:
    return SLOTS * camera.height * camera.width * 3


def map_slots(descriptor: int, camera: Camera) -> Image:
    """Slot × height × width × RGB. The mapping ends with the last reference to the array."""
    return np.ndarray((SLOTS, camera.height, camera.width, 3), np.uint8, mmap.mmap(descriptor, slots_size(camera)))

"""What a driver is: a generator that opens one camera, yields what it sees, and releases the camera when closed."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from x2w_hw.cameras.frames import ImuSample
from x2w_proto.arrays import Image
from x2w_proto.errors import X2WError

WAIT_S = 0.25
"""How long a driver waits for a frame before it says why none comes."""


class CameraError(X2WError):
    """A cause and its remedy. Raised by a driver, it has the camera opened anew. Yielded, it leaves the camera open."""


@dataclass(frozen=True)
class Shot:
    """A frame that still lies in the driver's buffer, so that one that nobody will see costs nothing to convert."""

    captured_at: float
    """Seconds on the monotonic clock."""
    write_rgb: Callable[[Image], None]
    """Valid until the driver is asked for the next."""
    is_compressed: bool = False
    imu: ImuSample | None = None
    warning: str = ""
    """A problem that leaves the picture good."""


Shots = Generator[Shot | CameraError | None, None, None]
"""None is for a frame that is passed over, with nothing wrong."""


def listing(found: list[str]) -> str:
    return ", ".join(sorted(found)) or "none"

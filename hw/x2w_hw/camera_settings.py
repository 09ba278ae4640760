"""A profile's cameras. `docs/cameras.md` describes each field."""

from typing import Annotated

from pydantic import Field

from x2w_hw.sections import Name, Pixels, Section


class Camera(Section):
    name: Name
    frame: Name
    width: Pixels
    height: Pixels
    vertical_fov: Annotated[float, Field(strict=True, gt=0, lt=3)]
    latency_s: Annotated[float, Field(strict=True, ge=0, le=0.5)] = 0.0

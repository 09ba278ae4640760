"""A profile's drives. `docs/drives.md` describes each field."""

from typing import Annotated, Literal

from pydantic import Field

from x2w_hw.sections import Positive, Section


class DriveSettings(Section):
    kind: Literal["simulator"]
    timeout_s: Positive | None = None
    """None if the drives follow their last command for ever."""
    on_timeout: Literal["hold", "limp"]
    state_timeout_s: Annotated[float, Field(strict=True, gt=0, le=0.5)] = 0.05

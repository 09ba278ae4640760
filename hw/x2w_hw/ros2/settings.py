"""Where ROS 2 traffic may go, and how it is delivered. `docs/drives.md` describes each field."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from x2w_hw.ros2.names import checked_interface, checked_topic, checked_type
from x2w_hw.sections import Section

LOOPBACK = "lo"
MAX_DOMAIN = 232
"""The ports of a higher one would pass 65535."""

Reliability = Literal["best_effort", "reliable"]
Depth = Annotated[int, Field(strict=True, ge=1, le=100)]
TopicName = Annotated[str, Field(max_length=200), AfterValidator(checked_topic)]
TypeName = Annotated[str, Field(max_length=200), AfterValidator(checked_type)]


class Ros2Settings(Section):
    """Neither field has a default, and the environment changes neither, so no network is reached unasked."""

    domain: Annotated[int, Field(strict=True, ge=0, le=MAX_DOMAIN)]
    interface: Annotated[str, AfterValidator(checked_interface)]


class Qos(Section):
    """Always volatile, so that nobody gets a message from before they joined."""

    reliability: Reliability = "best_effort"
    """A best-effort reader hears either kind of writer. A reliable reader hears only a reliable one."""
    depth: Depth = 1

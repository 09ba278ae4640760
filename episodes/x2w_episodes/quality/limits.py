"""What the checks know of the robot."""

from collections.abc import Mapping
from dataclasses import dataclass

from x2w_proto.arrays import Array, Indices


@dataclass(frozen=True)
class Limits:
    """The joints' positions are the first values of both the state and the action."""

    state_range: Array
    action_range: Array
    """Values × lowest and highest. Infinite where there is no limit."""
    joint_speeds: Array
    grippers: Indices
    """Their commands may switch at once."""
    camera_joints: Mapping[str, Indices]
    """The joints that move each camera."""

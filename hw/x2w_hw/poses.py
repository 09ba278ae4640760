"""A profile's poses. A gripper that is given no place has NaN, and stays: if it opened, it would drop what it holds."""

import math
from collections.abc import Mapping

import numpy as np

from x2w_hw.profile import Profile
from x2w_proto.arrays import Array

FAR_OUTSIDE = 0.1
"""Of a joint's range. Nearer than that, the joint is brought back gently."""


def far_outside(profile: Profile, positions: Array) -> str:
    """Names a joint whose position is not to be believed."""
    for joint, position in zip(profile.joints, positions, strict=False):
        lower, upper = joint.range
        if not lower - FAR_OUTSIDE * (upper - lower) <= position <= upper + FAR_OUTSIDE * (upper - lower):
            return (
                f"{joint.name} is at {position:.2f}, and its range is {lower:g} to {upper:g}. "
                "Check its zero, its sign and its unit."
            )
    return ""


def park_pose(profile: Profile) -> Array:
    return start_pose(profile, {joint.name: joint.park for joint in profile.joints if joint.park is not None})


def start_pose(profile: Profile, given: Mapping[str, float]) -> Array:
    grips = profile.gripping_joints
    return np.array(
        [given.get(joint.name, math.nan if joint.name in grips else joint.home) for joint in profile.joints]
    )

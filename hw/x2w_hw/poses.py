"""A profile's poses. A gripper that is given no place has NaN, and stays: if it opened, it would drop what it holds."""

import math
from collections.abc import Mapping

import numpy as np

from x2w_hw.profile import Profile
from x2w_proto.arrays import Array
from x2w_proto.local_messages import NO_TASK


def park_pose(profile: Profile) -> Array:
    return _pose(profile, {joint.name: joint.park for joint in profile.joints if joint.park is not None})


def start_pose(profile: Profile, task_number: int) -> Array:
    return _pose(profile, {} if task_number == NO_TASK else list(profile.tasks.values())[task_number].start)


def _pose(profile: Profile, given: Mapping[str, float]) -> Array:
    grips = profile.gripping_joints
    return np.array(
        [given.get(joint.name, math.nan if joint.name in grips else joint.home) for joint in profile.joints]
    )

"""Checks that a profile's leader fits its robot."""

import math

from x2w_hw.operator.leader.settings import LeaderSettings
from x2w_hw.profile import Profile
from x2w_proto.errors import InputError


def leader_settings(profile: Profile) -> LeaderSettings:
    if (settings := profile.operator.leader) is None:
        raise InputError(f"{profile.path} has no [operator.leader]. Copy that section from examples/joylo.toml.")
    ranges = {joint.name: joint.range for joint in profile.joints}
    for joint in settings.joints:
        where = f'[operator.leader] of {profile.path} names "{joint.name}"'
        if joint.name not in ranges:
            raise InputError(f"{where}, which is not among the robot's joints: {', '.join(ranges)}.")
        if ranges[joint.name][1] - ranges[joint.name][0] >= math.tau:
            raise InputError(f"{where}, whose range is a turn or more. A servo knows only one turn: narrow the range.")
    return settings

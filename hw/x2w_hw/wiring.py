"""A profile with its drives and cameras replaced by the simulator's."""

from enum import StrEnum

from x2w_hw.profile import Profile


class Devices(StrEnum):
    PROFILE = "profile"
    SIMULATOR = "simulator"
    ROS2_SIMULATOR = "ros2-simulator"


def rewired(profile: Profile, devices: Devices) -> Profile:
    return profile

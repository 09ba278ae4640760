"""The table of drives: the joints in action order, then the wheels."""

import math

from x2w_controller.motion.tables import Labels, Table, table
from x2w_hw.profile import Profile
from x2w_proto.rates import CONTROL_PERIOD_S

ACCELERATION = 2
"""A motion has rows of position, velocity and acceleration, and a column for each drive."""
MIN_RAMP_TICKS = 20
FAR = 1e6  # rad/s. Stands in for a wheel's range, and keeps sums of absurd targets finite.

COLUMNS = {
    "lower": float,
    "upper": float,
    "max_velocity": float,
    "max_acceleration": float,
    "max_jerk": float,
    "max_tracking_error": float,
    "group": int,  # those of a group stop together
    "is_gripper": bool,
    "ramp": float,  # ticks in which any drive of the group can reverse its acceleration; even
    "range_label": int,
    "speed_label": int,
    "acceleration_label": int,
}


def drive_table(profile: Profile, labels: Labels) -> Table:
    """The groups are the body, the wheels and each gripper, which would otherwise overshoot its short range."""
    grippers = {hand.gripper for hand in profile.hands}
    groups: dict[str | bool, int] = {}
    rows = [
        {
            "lower": joint.range[0],
            "upper": joint.range[1],
            "max_velocity": joint.max_velocity,
            "max_acceleration": joint.max_acceleration,
            "max_jerk": joint.max_jerk,
            "max_tracking_error": joint.max_tracking_error,
            "group": groups.setdefault(joint.name in grippers and joint.name, len(groups)),
            "is_gripper": joint.name in grippers,
            "range_label": labels.add(f"{joint.name} near the end of its range"),
            "speed_label": labels.add(f"{joint.name} at its speed limit"),
            "acceleration_label": labels.add(f"{joint.name} at its acceleration or jerk limit"),
        }
        for joint in profile.joints
    ]
    if base := profile.base:
        wheel = {
            "lower": -FAR,
            "upper": FAR,
            "max_velocity": base.max_wheel_velocity,
            "max_acceleration": base.max_wheel_acceleration,
            "max_jerk": base.max_wheel_jerk,
            "max_tracking_error": base.max_wheel_tracking_error,
            "group": len(groups),
            "speed_label": labels.add("wheels at their speed limit"),
            "acceleration_label": labels.add("wheels at their acceleration or jerk limit"),
        }
        rows += [wheel] * len(base.wheels)
    drives = table(COLUMNS, rows)
    ramps_s = drives["max_acceleration"] / drives["max_jerk"]
    for group in set(drives["group"]):
        members = drives["group"] == group
        drives["ramp"][members] = max(MIN_RAMP_TICKS, 2 * math.ceil(ramps_s[members].max() / CONTROL_PERIOD_S - 1e-9))
    return drives

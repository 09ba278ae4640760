"""How the simulator shows itself as a ROS 2 robot."""

import hashlib
import os
from pathlib import Path

from x2w_hw.drive_settings import CommandFields
from x2w_hw.ros2.settings import LOOPBACK, Ros2Settings

NETWORK = Ros2Settings(domain=231, interface=LOOPBACK)
"""Far from the domains that robots use, with ports above those that Linux hands out."""
LABEL = "simulator"
"""In the user data of its readers and writers."""
PREFIX = "/x2w_sim/"
PACKAGE = Path(__file__).parent / "x2w_msgs"
COMMAND_TYPE = "x2w_msgs/msg/JointImpedance"
COMMAND_FIELDS = CommandFields(
    name="name",
    position="position",
    velocity="velocity",
    effort="effort",
    stiffness="stiffness",
    damping="damping",
    stamp=("header.stamp",),
)


def topic_prefix(run_dir: Path) -> str:
    """Only one simulator can run in a folder, so no two share a topic."""
    return f"{PREFIX}run_{hashlib.sha256(os.fsencode(run_dir.resolve())).hexdigest()[:12]}"

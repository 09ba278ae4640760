from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from hw.ros2.ros_robot import RosRobot, until
from x2w_hw.drives import open_drives
from x2w_hw.ros2 import drives as ros2_drives
from x2w_proto.local_messages import DriveState


@pytest.fixture
def clock(monkeypatch):
    """The drives' own. Within one process DDS delivers during the write, so no test depends on the real one."""
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(ros2_drives, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def connect(opened, clock, tmp_path):
    """Returns a robot, its drives, and a function that makes it publish and returns the state that is then read."""

    def connect(profile, read_only=False, **options):
        robot = opened(RosRobot(profile, **options))
        drives, state = opened(open_drives(profile, tmp_path, read_only=read_only)), DriveState(profile.drive_count)

        def exchange():
            clock.now += 0.1
            robot.publish()
            drives.read(state)
            return state

        until(lambda: exchange().stamp > 0)
        return robot, drives, exchange

    return connect

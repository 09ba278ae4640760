"""The controller itself, on drives over DDS."""

import math
from contextlib import closing

import pytest

from hw.ros2.ros_robot import ACME_COMMAND, ACME_STATE, FILES, RosRobot, owner_profile
from x2w_controller.controller import DRIVES_GONE_S, Controller
from x2w_hw.drives import open_drives
from x2w_hw.ros2.message_types import load_type
from x2w_hw.ros2.settings import Qos
from x2w_proto.modes import Mode, Request

TICK_S = 0.05
UPPER = ["left_arm", "right_arm", "left_gripper", "right_gripper", "head"]
SPLIT = [ACME_STATE | {"joints": UPPER}, {"joints": ["waist", "wheels"]}], [ACME_COMMAND]


class Rig:
    def __init__(self, profile, robot, drives, clock):
        self.profile = profile
        self.controller, self.robot, self.drives, self._clock = Controller(profile), robot, drives, clock

    def run(self, seconds, request=Request.STATUS):
        for _ in range(round(seconds / TICK_S)):
            self._clock.now += TICK_S
            self.robot.publish()
            self.drives.read(self.controller.measured)
            if self.controller.step(self._clock.now, request):
                self.drives.write(self.controller.command)
        return self.controller.mode

    def add_rival(self):
        reader = self.robot.readers[0]
        return self.robot.participant.writer(reader.topic, load_type(reader.message.name, FILES), Qos())


@pytest.fixture
def rig(opened, clock, tmp_path):
    profile = owner_profile(*SPLIT, drives={"on_timeout": "limp"})
    return Rig(profile, opened(RosRobot(profile)), opened(open_drives(profile, tmp_path)), clock)


BREAKAGES = {
    "stale": (lambda robot: robot.names[1].clear(), "the state of waist_ankle is stale", "no message comes"),
    "frozen": (lambda robot: setattr(robot, "clock_step", 0), "is stale", "repeats the stamp"),
    "missing": (lambda robot: robot.names[0].remove("left_elbow"), "left_elbow is missing", 'lacks the joint "left_el'),
    "hot": (lambda robot: robot.heat.update(right_elbow=81), "right_elbow is too hot", "right_elbow is at 81, over 80"),
    "fault": (lambda robot: robot.errors.update(head_yaw=7), "the drive of head_yaw reports a fault", "fault code 7"),
    "bus": (lambda robot: setattr(robot, "bus_error", 2), "a fault, but not whose", "state0 reports the fault code 2"),
    "nan": (lambda robot: robot.values.put(4, math.nan), "head_yaw reports a value that is not", "of head_yaw is nan"),
}


@pytest.mark.parametrize(("breakage", "cause", "problem"), BREAKAGES.values(), ids=BREAKAGES)
def test_breakage_latches_a_stop_that_names_it_and_keeps_the_robot_held(rig, breakage, cause, problem):
    assert (rig.run(1.5), rig.drives.problem) == (Mode.HOLDING, "")
    breakage(rig.robot)
    assert rig.run(0.5) is Mode.STOPPED
    assert cause in rig.controller.cause
    assert problem in rig.drives.problem
    rig.robot.commands()
    assert rig.run(0.1, Request.CLEAR) is Mode.STOPPED
    assert len(rig.robot.commands()) == 2


def test_fault_in_one_message_between_two_ticks_stops_the_robot_and_can_then_be_cleared(rig):
    rig.run(1.5)
    rig.robot.errors["left_elbow"] = 1
    rig.robot.publish()
    rig.robot.errors.clear()
    assert rig.run(0.5) is Mode.STOPPED
    assert rig.run(TICK_S, Request.CLEAR) is Mode.HOLDING


def test_limp_arms_are_still_held_up_when_only_another_topic_has_long_been_silent(rig):
    rig.run(1.5)
    rig.robot.names[1].clear()
    rig.run(DRIVES_GONE_S + 1)
    assert rig.controller.would_fall


def test_controller_waits_unarmed_for_a_joint_that_is_missing_from_the_start(rig):
    rig.robot.names[0].remove("left_elbow")
    assert (rig.run(3), rig.robot.commands()) == (Mode.DISARMED, [])
    assert 'lacks the joint "left_elbow", and has left_shoulder_pitch' in rig.drives.problem
    rig.robot.names[0].append("left_elbow")
    assert rig.run(1.5) is Mode.HOLDING


def test_nothing_is_commanded_until_the_other_writer_is_gone(rig):
    rival = rig.add_rival()
    assert rig.run(3) is Mode.DISARMED
    rig.drives.write(rig.controller.command)
    assert rig.robot.commands() == []
    assert "another program publishes on" in rig.drives.problem
    del rival
    assert rig.run(0.1) is Mode.HOLDING


def test_writer_that_appears_later_stops_the_robot(rig):
    rig.run(1.5)
    rival = rig.add_rival()
    assert rig.run(0.1) is Mode.STOPPED
    assert "another program publishes commands" in rig.controller.cause
    assert rival.topic in rig.drives.problem


def test_second_publisher_of_the_same_joints_keeps_it_unarmed_or_stops_it(rig):
    def run_beside_a_stray():
        with closing(RosRobot(rig.profile)) as stray:
            for _ in range(12):
                stray.publish()
                rig.run(0.25)
            assert "a second program reports too" in rig.drives.problem
        return rig.controller.mode

    assert run_beside_a_stray() is Mode.DISARMED
    assert rig.run(3) is Mode.HOLDING
    assert run_beside_a_stray() is Mode.STOPPED

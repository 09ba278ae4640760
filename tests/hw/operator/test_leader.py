"""The whole leader, with its process, on pseudo-terminals."""

import math
import os
import signal
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hw.operator.rig import LeaderRig
from hw.operator.runtime_bench import Attended
from hw.operator.wire import until
from x2w_hw.operator.device import SILENT_AFTER_S
from x2w_hw.operator.leader.model import LeaderModel
from x2w_hw.operator.opening import open_devices


class Desk:
    def __init__(self, rig, leader):
        self.rig, self.leader = rig, leader
        self.action = np.append(rig.profile.per_joint("home"), np.zeros(3))

    def until(self, condition):
        """Runs the command loop until a reading passes."""

        def tick():
            reading = self.leader.read(time.monotonic())
            self.leader.follow(self.action, False)
            return condition(reading) and reading

        return until(tick)

    def recover(self):
        self.rig.let_go()
        self.rig.touch()
        self.until(lambda reading: reading.motion.joints)
        self.rig.let_go()
        self.until(lambda reading: not (reading.touched or reading.problem))


@pytest.fixture(scope="module")
def one_desk(tmp_path_factory):
    with closing(LeaderRig(tmp_path_factory.mktemp("rig"))) as rig:
        (leader,) = open_devices(["leader"], rig.profile)
        with closing(leader):
            yield Desk(rig, leader)
        until(lambda: not any(servo["torque"] for servo in rig.servos))


@pytest.fixture
def desk(one_desk):
    one_desk.recover()
    return one_desk


def servo_process():
    children = [pid for each in Path("/proc/self/task").glob("*/children") for pid in each.read_text().split()]
    (pid,) = [pid for pid in children if b"leader.servo_process" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    return int(pid)


def test_leader_tracks_the_command_and_names_no_joint_until_touched(desk):
    joints = ("left_elbow", "right_wrist_roll")  # one on each bus
    columns = [desk.rig.profile.layout.joints.index(name) for name in joints]
    desk.action[columns] += 0.3
    reading = desk.until(lambda _: np.abs([*map(desk.rig.angle, joints)] - desk.action[columns]).max() < 0.12)
    assert not reading.motion.joints and not reading.touched


def test_touch_leaves_only_gravity_and_reports_the_joints(desk):
    rig = desk.rig
    rig.touch()
    pose = {joint.name: 0.7 for joint in rig.settings.joints} | {"left_elbow": -1.0, "right_elbow": -1.0}
    rig.place(pose)
    desk.until(lambda reading: reading.motion.joints == pytest.approx(pose, abs=0.002))
    gravity = LeaderModel(rig.settings, rig.profile_path.parent).gravity(np.array(list(pose.values())))
    signs, gains = [each["sign"] for each in rig.mountings], [joint.gravity_gain for joint in rig.settings.joints]
    expected = pytest.approx(gravity * signs * gains, abs=0.003)
    assert np.abs(expected.expected).max() > 0.02
    desk.until(lambda _: np.array([servo.newton_metres for servo in rig.servos]) == expected)


def test_servo_that_restarts_unnoticed_by_the_bus_is_found_and_energised_again(desk):
    servo = desk.rig.servos[-1]
    with desk.rig.buses["small"].lock:
        servo.reboot()
    desk.until(lambda _: servo["torque"])
    assert set(servo.currents_at_torque_on) == {0}


def test_blocked_leader_pulls_with_its_capped_current_and_yields_when_the_runtime_stalls(desk):
    wrist = desk.rig.servos[5]
    wrist.is_held, column = True, desk.rig.profile.layout.joints.index("right_wrist_pitch")
    desk.action[column] = desk.rig.angle("right_wrist_pitch") - 1.0
    desk.until(lambda _: abs(wrist["current"]) == 150)
    until(lambda: wrist["torque"] and abs(wrist["current"]) < 20)


FAULTS = {
    "board unplugged": (lambda rig: rig.board.unplug(), lambda rig: rig.board.plug(), "touch board"),
    "board reboots": (lambda rig: rig.board.reboot(), lambda rig: None, "touch board"),
    "board silent": (
        lambda rig: setattr(rig.board, "is_silent", True),
        lambda rig: setattr(rig.board, "is_silent", False),
        "no readings",
    ),
    "sensor fails": (
        lambda rig: setattr(rig.board, "error", "E02"),
        lambda rig: setattr(rig.board, "error", ""),
        "cannot talk to its sensor",
    ),
    "bus unplugged": (lambda rig: rig.buses["small"].unplug(), lambda rig: rig.buses["small"].plug(), '"small"'),
    "servo overloaded": (
        lambda rig: rig.servos[3].__setitem__("error", 0x20),
        lambda rig: rig.servos[3].reboot(),
        "overload",
    ),
    "process killed": (lambda rig: os.kill(servo_process(), signal.SIGKILL), lambda rig: None, "process died"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_in_a_takeover_holds_the_robot_for_good_and_the_leader_comes_back(desk, robot, name):
    cause, mend, words = FAULTS[name]
    bench = Attended(robot, desk.leader)
    desk.rig.touch()
    bench.await_takeover()
    cause(desk.rig)
    bench.await_hold()

    def is_named(reading):
        assert reading.touched
        return words in reading.problem and time.monotonic() - reading.heard_at > SILENT_AFTER_S

    assert not desk.until(is_named).motion.joints
    if name in ("bus unplugged", "servo overloaded"):
        until(lambda: not any(servo["torque"] for servo in desk.rig.buses["large"].servos.values()))
    mend(desk.rig)
    if name in ("board unplugged", "board reboots"):  # the hand is now its baseline
        reading = desk.until(lambda reading: "Let go of the grips" in reading.problem or not reading.touched)
        assert reading.touched and reading.heard_at == -math.inf
    desk.recover()
    bench.require_still_held()

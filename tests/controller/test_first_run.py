"""The start pose, slow motion and shadow drives."""

import numpy as np
import pytest

from controller.driving import action, keep_asking, running, wait
from x2w_controller.controller import Controller
from x2w_controller.shadow import ShadowDrives
from x2w_hw.profile import load_profile
from x2w_proto.errors import InputError
from x2w_proto.local_messages import POSITION, VELOCITY, DriveCommand, DriveState
from x2w_proto.modes import Mode, Request
from x2w_sim.hostile.judge import PhysicsJudge
from x2w_sim.hostile.trial import IdealRobot

TASK = 'prompt = "fold the cloth"'


def told_home(profile, start=None):
    robot = IdealRobot(profile, "fold", start)
    robot.try_go()
    robot.tick(Request.HOLD)
    robot.tick(Request.HOME)
    assert robot.controller.mode is Mode.HOMING
    return robot


def test_robot_goes_slowly_to_the_start_pose_and_waits_there(edited_profile):
    profile = load_profile(edited_profile(TASK, f"{TASK}\nstart = {{ head_yaw = 0.5, right_gripper = 0.3 }}"))
    robot = told_home(profile, action(profile, left_shoulder_roll=1.5, left_gripper=0.1)[:22])
    robot.tick(Request.GO)
    assert "homing" in robot.controller.refusal
    keep_asking(robot, action(profile, (1, 0, 0), waist_yaw=1.0), 4)
    assert (robot.controller.mode, robot.controller.cause) == (Mode.HOLDING, "at the task's start pose")
    assert robot.actions[-1] == pytest.approx(
        action(profile, head_yaw=0.5, left_gripper=0.1, right_gripper=0.3), abs=2e-3
    )
    assert (np.abs(np.diff(robot.actions[:, :22], axis=0)) * 1000 < 0.152 * profile.per_joint("max_velocity")).all()


def test_way_to_the_start_pose_keeps_out_of_the_tasks_zones(edited_profile):
    profile = load_profile(edited_profile(TASK, f"{TASK}\nstart = {{ waist_hip = 1.0 }}"))
    robot = told_home(profile)
    wait(robot, 15.5)
    assert robot.controller.cause == "the task's start pose could not be reached"
    assert PhysicsJudge(profile, "fold").judge(robot.actions)["keep-out"].violations == 0


def test_home_needs_a_runtime_and_a_robot_that_is_neither_running_nor_stopped(profile):
    robot = running(profile, "fold")
    for before, refusal in ((Request.STATUS, "is running"), (Request.STOP, "latched"), (Request.CLEAR, "no runtime")):
        robot.tick(before)
        robot.tick(Request.HOME)
        if before is Request.STOP:
            wait(robot, 0.2)
            robot.tick(Request.HOME)
        assert refusal in robot.controller.refusal
        assert robot.controller.mode is not Mode.HOMING


@pytest.mark.parametrize(
    ("start", "cause"), [("elbow = 0.1", "is not a joint"), ("head_yaw = 9.0", "outside its range")]
)
def test_bad_start_pose_is_named(edited_profile, start, cause):
    with pytest.raises(InputError, match=cause):
        load_profile(edited_profile(TASK, f"{TASK}\nstart = {{ {start} }}"))


def test_slow_motion_slows_a_policy_that_jumps_and_names_the_limit(profile):
    robot = running(profile)
    robot.controller.received.period_s = 4 / 30
    named = keep_asking(robot, action(profile, (-3, 0, 0), left_wrist_roll=2.5), 1.5)
    shares = np.abs(robot.controller.command.values[VELOCITY]) / profile.per_drive("max_velocity", "max_wheel_velocity")
    assert (shares[12], shares[22:].max()) == pytest.approx((0.25, 0.25), abs=0.005)
    assert "left_wrist_roll at its speed limit" in named


class StillDrives:
    def __init__(self, profile):
        self.state = DriveState(profile.drive_count)
        self.state.values[POSITION, :22] = profile.per_joint("home") + 0.02

    def read(self, state):
        state.buffer[:] = self.state.buffer


def test_shadow_starts_at_the_real_pose_follows_its_commands_and_stops_with_the_real_drives(profile):
    real, controller, command = StillDrives(profile), Controller(profile), DriveCommand(25)
    shadow, real.state.stamp = ShadowDrives(profile, real), 1.0
    shadow.read(controller.measured)
    assert np.array_equal(controller.measured.values, real.state.values)
    for command.stamp in (1.0, 1.5):
        command.values[POSITION], command.values[VELOCITY] = 0.3, 2.0
        shadow.write(command)  # the real drives have no method to write with
    shadow.read(controller.measured)
    assert controller.measured.values[POSITION].tolist() == [0.3] * 22 + [1.0] * 3
    controller.step(1.0)
    controller.step(1.05)
    shadow.read(controller.measured)
    controller.step(1.3)
    assert controller.cause == "the drives went silent"

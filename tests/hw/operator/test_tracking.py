import math

import numpy as np
import pytest

from x2w_hw.operator.leader.bus import BusError
from x2w_hw.operator.leader.calibration import Mounting
from x2w_hw.operator.leader.gearing import Gearing
from x2w_hw.operator.leader.model import LeaderModel
from x2w_hw.operator.leader.settings import LeaderSettings
from x2w_hw.operator.leader.tracking import Tracker
from x2w_proto.errors import InputError

ELBOW = {"name": "elbow", "bus": "a", "ids": [1], "model": "XM430-W350", "max_current": 1.076}
ELBOW |= {"stiffness": 0.9, "damping": 0.05, "gravity_gain": 0.5}
PENDULUM = """<robot name="leader"><link name="root"/><link name="hub"/>
<link name="arm"><inertial><origin xyz="0.2 0 0"/><mass value="0.5"/><inertia/></inertial></link>
<joint name="idle" type="continuous"><parent link="root"/><child link="hub"/><axis xyz="1 0 0"/></joint>
<joint name="elbow" type="continuous"><parent link="hub"/><child link="arm"/><axis xyz="0 -1 0"/></joint></robot>"""


def settings(**changes):
    return LeaderSettings(urdf="arm.urdf", touch_port="touch", buses={"a": {"port": "a"}}, joints=[ELBOW | changes])


def gearing(signs=(-1,), **changes):
    mountings = [Mounting(joint="elbow", bus="a", id=each, zero=2048, sign=sign) for each, sign in enumerate(signs)]
    return Gearing(settings(ids=list(range(len(signs))), **changes), mountings, [0.0])


class Arm:
    """A light joint with no friction at all, which is the worst case for speed."""

    def __init__(self):
        self.tracker, self.angle, self.speed = Tracker(settings()), np.zeros(1), np.zeros(1)

    def run(self, seconds, target, is_blocked=False):
        torques, speeds = [], []
        for _ in range(round(100 * seconds)):
            torque = self.tracker.torques(0.01, self.angle, self.speed, np.zeros(1), target and np.array([target]))
            self.speed = (self.speed + 0.01 * torque / 0.01) * (not is_blocked)
            self.angle = self.angle + 0.01 * self.speed
            torques.append(abs(torque[0]))
            speeds.append(abs(self.speed[0]))
        return max(torques), max(speeds)


def test_far_leader_approaches_slowly_and_then_tracks_under_the_speed_cap():
    arm = Arm()
    assert arm.run(8, 2.5)[1] < 0.75 and arm.angle == pytest.approx(2.5, abs=0.01)
    assert 1.4 < arm.run(5, -2.5)[1] < 2.25 and arm.angle == pytest.approx(-2.5, abs=0.01)


def test_blocked_joint_stores_no_lunge():
    arm = Arm()
    arm.run(1, 0.001)
    assert arm.run(5, 3.0, is_blocked=True)[0] == pytest.approx(0.9 * 0.5)
    assert arm.run(4, 3.0)[1] < 2.25


def test_tracking_resumes_from_where_the_hand_left_the_arm():
    arm = Arm()
    arm.run(1, 0.001)
    assert arm.run(0.1, None, is_blocked=True)[0] == 0
    arm.angle += 1.5
    assert arm.run(0.01, 0.001)[0] < 0.005


def test_weight_fades_in_and_a_late_tick_makes_no_jump():
    tracker, zero = Tracker(settings()), np.zeros(1)
    torques = [tracker.torques(0.01, zero, zero, np.ones(1), None)[0] for _ in range(60)]
    assert torques[0] < 0.02 and torques[-1] == 0.5
    assert tracker.torques(5.0, zero, zero, zero, np.array([2.0]))[0] < 0.02


@pytest.mark.parametrize(
    ("model", "units", "cap"), [("XM430-W350", 21, 400), ("XC330-M288", 109, 1076), ("XL330-M288", 283, 1076)]
)
def test_torque_becomes_each_models_units_under_the_cap(model, units, cap):
    assert [gearing(model=model).currents(np.array([torque]))[0] for torque in (0.1, -50)] == [-units, cap]


def test_whole_turns_of_a_count_do_not_move_a_joint_and_a_real_half_turn_does_not_flip_it():
    joint = gearing()
    counts = (2048 - 1024 + 3 * 4096, 1024, 100, 4096 - 100)
    angles = [joint.joint_motion(np.array([each]), np.zeros(1))[0][0] for each in counts]
    assert angles == pytest.approx(np.array([1024, 1024, 1948, 2148]) * math.tau / 4096)


def test_paired_motors_share_the_torque_and_must_agree():
    pair = gearing(signs=(1, -1))
    assert pair.currents(np.array([1.0])) == [104, -104]
    angles, speeds = pair.joint_motion(np.array([2148, 1948]), np.array([10, -10]))
    assert (angles[0], speeds[0]) == pytest.approx((0.1534, 0.2398), abs=1e-4)
    with pytest.raises(BusError, match='two motors of "elbow"'):
        pair.joint_motion(np.array([2148, 2148]), np.zeros(2))


def test_gravity_is_that_of_the_leaders_urdf(tmp_path):
    (tmp_path / "arm.urdf").write_text(PENDULUM)
    model = LeaderModel(settings(), tmp_path)
    assert model.gravity(np.array([1.0])) == pytest.approx(0.5 * 9.81 * 0.2 * math.cos(1.0))
    assert model.axes().tolist() == [[0, -1, 0]]
    with pytest.raises(InputError, match='no revolute joint "knee"'):
        LeaderModel(settings(name="knee"), tmp_path)

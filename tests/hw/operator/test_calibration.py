import json
import re
from contextlib import closing

import pytest
from typer.testing import CliRunner

from hw.operator.rig import LeaderRig
from x2w_cli.leader import app
from x2w_hw.operator.leader.calibration import read_calibration, write_calibration
from x2w_hw.operator.opening import open_devices
from x2w_proto.errors import InputError, X2WError


def x2w_leader(rig, *arguments):
    return CliRunner().invoke(app, [*arguments, "--robot", str(rig.profile_path)], catch_exceptions=False).output


@pytest.fixture
def person(monkeypatch):
    """Does as told, a little inexactly, and overlooks the first joint that it is asked to turn."""
    monkeypatch.setattr("x2w_hw.operator.leader.bus.ATTEMPTS", 50)  # the chain shares a busy core

    def attend(rig, error=0.1, hand=300):
        told, rig.board.lines_at_once = [], 50

        def obey(words):
            told.append(words)
            rig.board.feel(hand * words.startswith("Hold one grip"))
            rig.place({joint.name: error for joint in rig.settings.joints})
            if (joint := re.search(r'turn "(\w+)"', words)) and sum("turn " in each for each in told) > 1:
                rig.place({joint[1]: 0.8})

        monkeypatch.setattr("builtins.input", obey)
        return told

    return attend


def test_guided_calibration_finds_thresholds_zeros_and_signs_with_the_torque_off(tmp_path, person):
    def pair_first_joint(text):
        return text.replace('bus = "large", ids = [0]', 'bus = "large", ids = [0, 9]')

    with closing(LeaderRig(tmp_path, pair_first_joint)) as rig:
        truth, told = json.loads(rig.calibration_path.read_text()), person(rig)
        rig.calibration_path.write_text("damaged")
        output = x2w_leader(rig, "calibrate")
    assert json.loads(rig.calibration_path.read_text()) == truth
    assert "Try again" in output and "firmware" not in output
    assert any(re.search("left_shoulder_pitch.* from the robot's left", words) for words in told)
    assert not any(servo.currents_at_torque_on for servo in rig.servos)


def test_one_part_is_calibrated_alone_and_a_weak_signal_asks_for_new_firmware(rig, person):
    before = read_calibration(rig.calibration_path)
    person(rig, hand=100)
    assert "TOUCH_THRESHOLD" in x2w_leader(rig, "calibrate", "--only", "touch")
    after = read_calibration(rig.calibration_path)
    assert (after.touch.touch, after.servos) == (30, before.servos)


def test_zero_pose_far_from_a_quarter_turn_is_refused_unless_taken_as_held(rig, person):
    before = read_calibration(rig.calibration_path)
    person(rig, error=0.4)
    with pytest.raises(InputError, match="23° from a quarter turn"):
        x2w_leader(rig, "calibrate", "--only", "joints")
    assert read_calibration(rig.calibration_path) == before
    x2w_leader(rig, "calibrate", "--only", "joints", "--as-held")
    assert read_calibration(rig.calibration_path).servos[1].zero == 1024 + 261


def test_failed_write_keeps_the_old_calibration(rig, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    before = read_calibration(rig.calibration_path)
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(X2WError, match="No space left"):
        write_calibration(before.model_copy(update={"touch": None}), rig.calibration_path)
    assert read_calibration(rig.calibration_path) == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (None, None, "not calibrated: .* is not there.\nRun: x2w leader calibrate"),
        ('"id": 7', '"id": 8', 'nothing for servo 7 of "left_elbow"'),
        ('{"touch": 90, "release": 54}', "null", "nothing for the touch board"),
        ('"format_version": 1', '"format_version": 2', "from a later release"),
        ('"sign": 1', '"sign": 0', r"damaged.*servos.1.sign"),
    ],
)
def test_leader_without_a_fitting_calibration_is_refused(rig, old, new, message):
    path = rig.calibration_path
    path.write_text(path.read_text().replace(old, new)) if old else path.unlink()
    with pytest.raises(InputError, match=message):
        open_devices(["leader"], rig.profile)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"left_elbow"', '"left_knee"', '"left_knee", which is not among the robot\'s joints'),
        ("ids = [7]", "ids = [6]", 'servo 6 of the bus "large" stands 2 times'),
        ('bus = "small"', 'bus = "tiny"', '"tiny", is not among the buses'),
        ("XC330-M288", "XL430-W250", "not among the servos with current control"),
        ("max_current = 0.15", "max_current = 150", "150 A, and an XC330-M288 stalls at 1.2 A"),
        ('"joylo.urdf"', '"missing.urdf"', "cannot read the URDF"),
    ],
)
def test_bad_settings_are_named(tmp_path, old, new, message):
    with (
        pytest.raises(InputError, match=message),
        closing(LeaderRig(tmp_path, lambda text: text.replace(old, new))) as rig,
    ):
        open_devices(["leader"], rig.profile)


def test_missing_section_board_or_kind_is_named(profile, rig):
    rig.board.unplug()
    cases = [("leader", profile, "no .operator.leader"), ("leader", rig.profile, "cannot open the touch board")]
    for kind, its_profile, message in (*cases, ("wand", profile, 'unknown operator device "wand"')):
        with pytest.raises(InputError, match=message):
            open_devices([kind], its_profile)


def test_leader_whose_servos_have_no_power_is_refused(rig, monkeypatch):
    monkeypatch.setattr("x2w_hw.operator.leader.device.BOOT_S", 0)
    for servo in rig.servos:
        servo.is_silent = True
    with pytest.raises(InputError, match=r"not ready: servo 0 .* does not answer"):
        open_devices(["leader"], rig.profile)


def test_check_finds_a_grip_that_is_never_touched(rig):
    with pytest.raises(X2WError, match='read "let go" throughout'):
        x2w_leader(rig, "check", "--seconds", "0.1")

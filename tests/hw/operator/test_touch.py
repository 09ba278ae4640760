import math

import pytest

from x2w_hw.operator.leader.guide import touch_thresholds
from x2w_hw.operator.leader.touch import Sample, Thresholds, TouchSense
from x2w_proto.errors import InputError

IDLE, HELD = b"C720,720,000", b"C420,720,800"


def hearing(*lines):
    sense = TouchSense(Thresholds(touch=90, release=54))
    for line in lines:
        sense.hear(line, 1.0)
    return sense


def test_touch_has_hysteresis_at_the_calibrated_thresholds():
    lines = [b"C%d,720,000" % (720 - signal) for signal in (0, 89, 90, 54, 53, 89)]
    assert [hearing(*lines[: count + 1]).touched for count in range(6)] == [False, False, True, True, False, False]


def test_light_hand_that_the_boards_baseline_absorbs_stays_a_touch():
    creeping = [b"C600,%d,000" % baseline for baseline in range(720, 599, -4)]
    assert hearing(IDLE, *creeping).touched
    assert not hearing(IDLE, *creeping, b"C718,600,000").touched


def test_any_electrode_that_the_firmware_finds_touched_is_a_touch():
    assert hearing(IDLE, b"C720,720,001").touched


@pytest.mark.parametrize("fault", [b"E01", b"E02", b"T000", b"C0,0,000", b"C65535,1020,FFF"])
def test_fault_or_reboot_under_a_hand_is_lost_and_touched_until_a_new_touch_ends(fault):
    sense = hearing(IDLE, HELD)
    for line in (fault, IDLE, IDLE):  # the hand has become the baseline
        sense.hear(line, 1.0)
        assert sense.touched and sense.heard_at() == -math.inf and sense.problem(1.0)
    sense.hear(HELD, 2.0)
    sense.hear(IDLE, 2.0)
    assert (sense.touched, sense.heard_at(), sense.problem(2.0)) == (False, 2.0, "")


def test_reboot_with_no_hand_seen_is_lost_too_because_one_may_have_come():
    sense = hearing(IDLE, b"T000", IDLE)
    assert not sense.touched and sense.heard_at() == -math.inf and "then touch one" in sense.problem(1.0)


def test_first_connection_needs_no_touch():
    assert hearing(b"E01", b"T000", IDLE).heard_at() == 1.0


@pytest.mark.parametrize("noise", [b"", b"20,000", b"C720,720", b"C720,720,00", b"\xff\x00", b"ESP-ROM:esp32s3"])
def test_garbled_line_is_neither_a_sign_of_life_nor_a_letting_go(noise):
    sense = hearing(HELD)
    sense.hear(noise, 2.0)
    assert sense.touched and sense.heard_at() == 1.0 and "no readings" in sense.problem(2.0)


def test_thresholds_follow_i3l_and_ignore_a_creeping_baseline():
    idle, held = [Sample(710, 720, 0)] * 100, [Sample(410, 720 - step, 0) for step in range(300)]
    assert touch_thresholds(idle, held) == Thresholds(touch=100, release=60)
    with pytest.raises(InputError, match="by 20, too near its noise of 10"):
        touch_thresholds(idle, [Sample(700, 720, 0)] * 100)

"""Leads a person through the calibration of the touch board and the joints. The servos' torque stays off."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from x2w_hw.operator.leader.bus import open_buses, read_motion
from x2w_hw.operator.leader.calibration import Mounting
from x2w_hw.operator.leader.gearing import within_half_turn
from x2w_hw.operator.leader.model import LeaderModel
from x2w_hw.operator.leader.servos import COUNTS_PER_TURN, RADIANS_PER_COUNT
from x2w_hw.operator.leader.settings import LeaderSettings
from x2w_hw.operator.leader.touch import SILENT, Sample, Thresholds, parse_line
from x2w_hw.operator.leader.touch_port import BOOT_S, POLL_S, TouchPort
from x2w_proto.arrays import Array
from x2w_proto.errors import InputError, X2WError

Tell = Callable[[str], object]

SKIPPED, SAMPLES = 50, 1000
MIN_GAP = 8
"""In counts, between no hand and a hand. The board's baseline has steps of 4."""
QUARTER_TURN = COUNTS_PER_TURN // 4
MAX_POSE_ERROR = 0.35  # rad
MIN_TURN, MAX_TURN = 0.35, 2.0  # rad
SEEN_FROM = (("behind", "the front"), ("the robot's right", "the robot's left"), ("below", "above"))
"""The negative and the positive end of x, y and z."""


def touch_thresholds(idle: Sequence[Sample], held: Sequence[Sample]) -> Thresholds:
    """I3L's rule: 30% of the way from the highest idle signal to the lowest held one, and release at 60% of that."""
    baseline = np.median([sample.baseline for sample in idle])  # under a hand, the board's own may creep
    noise = max(0, np.percentile([sample.baseline - sample.filtered for sample in idle], 99))
    signal = np.percentile([baseline - sample.filtered for sample in held], 5)
    if signal < max(noise + MIN_GAP, 4 * noise):  # or noise would reach the release threshold
        raise InputError(
            f"a hand lowers the touch sensor's reading by {signal:.0f}, too near its noise of {noise:.0f}.\n"
            "Hold the grip with bare skin for the whole time, and check the electrode's wire."
        )
    touch = int(noise + 0.3 * (signal - noise))
    return Thresholds(touch=touch, release=int(0.6 * touch))


def calibrate_touch(port: Path, ask: Tell, say: Tell) -> Thresholds:
    """`ask` returns when the person has done as it says."""
    with closing(TouchPort(port)) as board:
        ask("Take your hands off the grips, and keep them off for 5 s.")
        idle = _samples(board)
        ask("Hold one grip as you would to take over, and keep holding it for 5 s.")
        held = _samples(board)
    thresholds = touch_thresholds(idle, held)
    say(f"Touch at {thresholds.touch}, release at {thresholds.release}.")
    if any(sample.mask for sample in idle) or not all(sample.mask for sample in held):
        say(
            "The board's own thresholds do not fit this grip, so it can miss a slow touch or invent one. "
            "Put these two in its firmware, as TOUCH_THRESHOLD and RELEASE_THRESHOLD."
        )
    return thresholds


def _samples(board: TouchPort) -> list[Sample]:
    samples: list[Sample] = []
    problem, heard_at = SILENT, time.monotonic()
    try:
        board.lines()  # these came before the person was ready
        while len(samples) < SKIPPED + SAMPLES:
            if time.monotonic() - heard_at > BOOT_S:
                raise X2WError(problem)
            time.sleep(POLL_S)
            for heard in map(parse_line, board.lines()):
                if isinstance(heard, Sample):
                    samples.append(heard)
                    heard_at = time.monotonic()
                elif heard:
                    problem = heard
    except OSError as error:
        raise X2WError("the touch board was unplugged.") from error
    return samples[SKIPPED:]


def calibrate_joints(settings: LeaderSettings, folder: Path, as_held: bool, ask: Tell, say: Tell) -> list[Mounting]:
    axes, mountings = LeaderModel(settings, folder).axes(), []
    with ExitStack() as stack:
        buses = open_buses(settings, folder, stack)
        ask(f"Hold the leader in the zero pose of {settings.urdf}, where every joint's angle is 0.")
        at_zero = read_motion(buses, settings)[0]
        zeros = _zeros(settings, at_zero, as_held)
        for joint, axis in zip(settings.joints, axes, strict=True):
            own = [place for place, (its, _) in enumerate(settings.servos) if its is joint]
            along = int(np.abs(axis).argmax())
            side = SEEN_FROM[along][int(axis[along] > 0)]
            while True:
                ask(
                    f'From the zero pose, turn "{joint.name}" about 45° anticlockwise as seen from {side}, and hold it.'
                )
                turns = within_half_turn((read_motion(buses, settings)[0] - at_zero)[own] * RADIANS_PER_COUNT)
                if ((np.abs(turns) > MIN_TURN) & (np.abs(turns) < MAX_TURN)).all():
                    break
                found = ", ".join(
                    f"{each} by {abs(np.degrees(by)):.0f}°" for each, by in zip(joint.ids, turns, strict=True)
                )
                say(f"It turned servo {found}. Try again, or check its `ids` in the profile.")
            mountings += [
                Mounting(joint=joint.name, bus=joint.bus, id=servo, zero=zeros[place], sign=1 if turn > 0 else -1)
                for servo, place, turn in zip(joint.ids, own, turns, strict=True)
            ]
    return mountings


def _zeros(settings: LeaderSettings, counts: Array, as_held: bool) -> list[int]:
    """A horn fits in quarter turns, which is more exact than a pose held by hand."""
    zeros = counts if as_held else np.round(counts / QUARTER_TURN) * QUARTER_TURN
    if (errors := np.abs(zeros - counts) * RADIANS_PER_COUNT).max() > MAX_POSE_ERROR:
        raise InputError(
            f'"{settings.servos[errors.argmax()][0].name}" is {np.degrees(errors.max()):.0f}° from a quarter turn '
            "of its servo.\nHold the zero pose more exactly or, if its horn sits at another angle, add --as-held."
        )
    return (zeros % COUNTS_PER_TURN).astype(int).tolist()

"""The scripted operator's rules, on a cloth and hands that are put in place."""

from types import SimpleNamespace

import numpy as np
import pytest

from x2w_hw.model import RobotModel
from x2w_sim.fold.mistakes import FoldWatch

FLAT = np.stack([*np.meshgrid(np.linspace(0, 0.24, 7), np.linspace(0, 0.24, 7), indexing="ij"), np.zeros((7, 7))], -1)
NEAR, FAR = FLAT[0, [0, -1]], FLAT[-1, [0, -1]]
OPEN, SHUT = 0.6, 0.02
UP, AHEAD = np.array([0, 0, 1]), np.array([1, 0, 0])


def scene_with(corners, fingertips, is_held):
    cloth = FLAT.copy()
    cloth[0, [0, -1]] = corners
    places = {"corners": corners, "partners": FAR, "fingertips": fingertips}
    return SimpleNamespace(cloth=cloth, laid_out=FLAT, holds_cloth=np.full(2, is_held), **places)


def action(opening):
    return opening * np.isin(range(25), (20, 21))


@pytest.mark.parametrize(
    ("corners", "fingertips", "openings", "mistake"),
    [
        (NEAR, NEAR + 0.024 * UP, (OPEN, SHUT), ""),
        (NEAR, NEAR + 0.026 * UP, (OPEN, SHUT), "a gripper closes beside its corner"),
        (NEAR, NEAR + 0.016 * AHEAD, (OPEN, SHUT), "a gripper closes beside its corner"),
        (FAR, FAR, (OPEN, SHUT), "a gripper closes on a corner that is in place"),
        (FAR + 0.059 * UP, FAR + 0.059 * UP, (SHUT, OPEN), ""),
        (FAR + 0.061 * UP, FAR + 0.061 * UP, (SHUT, OPEN), "a corner is let go away from its partner"),
        (FAR - 0.036 * AHEAD, FAR - 0.036 * AHEAD, (SHUT, OPEN), "a corner is let go away from its partner"),
    ],
)
def test_closing_and_letting_go_are_judged_by_their_place(profile, corners, fingertips, openings, mistake):
    watch = FoldWatch(RobotModel(profile), scene_with(corners, fingertips, is_held=openings[0] == SHUT))
    assert [watch.mistake(action(opening)) for opening in openings] == ["", mistake]


@pytest.mark.parametrize(
    ("step_m", "opening", "ticks", "mistake"),
    [
        (0.002, OPEN, 106, "the hands stay empty"),
        (0.0, OPEN, 24, "the hands have stalled"),
        (0.0, SHUT, 45, "the hands have stalled"),
    ],
)
def test_hands_that_get_nowhere_are_given_their_time(profile, step_m, opening, ticks, mistake):
    scene = scene_with(NEAR, NEAR + 0.1 * UP, is_held=False)
    watch, found = FoldWatch(RobotModel(profile), scene), []
    for _ in range(ticks):
        scene.fingertips = scene.fingertips + step_m * UP
        found.append(watch.mistake(action(opening)))
    assert found == [""] * (ticks - 1) + [mistake]

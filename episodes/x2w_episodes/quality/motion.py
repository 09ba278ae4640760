"""Motion that would teach a policy the wrong thing: none at all, or a state that is out of step with the action."""

from collections.abc import Iterator

import numpy as np

from x2w_episodes.quality.flaw import Flaw, spans
from x2w_episodes.quality.joints import Joints, extent
from x2w_episodes.quality.timing import Timing
from x2w_proto.arrays import Array, Flags

IDLE_S = 3.0
IDLE_EXTENT = 0.01  # rad
IDLE_RATE = 0.05  # rad/s
MAX_TRAIL_S, MAX_LEAD_S = 0.15, 0.07
"""Drives trail their commands. A state can lead them only by the wander of its capture time."""
SEARCHED_S = 1.0
MIN_LAG_EXTENT = 0.1  # rad
MAX_UNEXPLAINED = 0.5
"""Of the error without a shift, which the best shift may leave. Otherwise the error is not a lag."""


def idling(joints: Joints, timing: Timing, marked: Flags) -> Iterator[Flaw]:
    """Frames that are `marked` as no part of a task may stand still."""
    window = round(IDLE_S * timing.fps)
    driving = np.abs(joints.rates).max(axis=1, initial=0) > IDLE_RATE
    idle = np.zeros(len(driving), bool)
    for first, last in spans(~driving & ~timing.held & ~marked, window):
        for start in range(first, last + 2 - window):
            if extent(joints.commanded[start : start + window]).max(initial=0) <= IDLE_EXTENT:
                idle[start : start + window] = True
    if idle.any():
        yield Flaw("idle", f"the action stands still for {idle.sum() / timing.fps:.1f} s", spans(idle))
    if holds := spans(timing.held):
        yield Flaw("idle", f"the runtime held for {timing.held_s:.1f} s", holds, fault=False)


def lag(joints: Joints, fps: int) -> Iterator[Flaw]:
    """The shift that best lays the state over the action, as the median over the joints that move."""
    length = len(joints.commanded)
    reach = min(round(SEARCHED_S * fps), length // 4)
    moving = extent(joints.commanded) >= MIN_LAG_EXTENT
    if not (reach and moving.any()):
        return
    commanded, measured = joints.commanded[reach:-reach, moving], joints.measured[:, moving]
    shifts = np.arange(-reach, reach + 1)
    errors = np.array([_spread(measured[reach + shift : length - reach + shift] - commanded) for shift in shifts])
    explained = errors.min(axis=0) < MAX_UNEXPLAINED * errors[reach]
    lag_frames = float(np.median(np.where(explained, shifts[errors.argmin(axis=0)], 0)))
    if not -MAX_LEAD_S <= lag_frames / fps <= MAX_TRAIL_S:
        how = f"{'trails' if lag_frames > 0 else 'leads'} the action by {abs(lag_frames):g} frames"
        yield Flaw("lag", f"the state {how} ({1000 * abs(lag_frames) / fps:.0f} ms)", ((0, length - 1),))


def _spread(differences: Array) -> Array:
    """About the median, since a joint that sags is not late."""
    known = np.nan_to_num(differences)
    return np.abs(known - np.median(known, axis=0)).mean(axis=0)

"""Values that no robot gives: not finite, beyond its limits, or too far from those before."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from x2w_episodes.layout import ACTION, STATE
from x2w_episodes.quality.flaw import Flaw, flagged_values
from x2w_episodes.quality.joints import Joints, extent
from x2w_episodes.quality.limits import Limits
from x2w_episodes.quality.timing import Timing
from x2w_episodes.reader import Episode
from x2w_episodes.schema import Schema
from x2w_proto.arrays import Array, Flags

RANGE_TOLERANCE = 0.02  # rad or rad/s: a joint sags, and gives at its stop
SPEED_MARGIN = 1.5
NEIGHBOUR_FRAMES = 5
JUMP_FACTOR, JUMP_SHARE, MIN_JUMP = 5.0, 0.2, 0.2
"""With no speed limit: times the neighbouring steps, of the joint's extent in the episode, and in its own unit."""


def non_finite(episode: Episode, schema: Schema, float_columns: Sequence[str]) -> Iterator[Flaw]:
    yield from _non_finite("the state", episode.state, schema.state_names)
    yield from _non_finite("the action", episode.action, schema.action_names)
    for key in float_columns:
        if key not in (STATE, ACTION) and (values := episode.column(key)) is not None:
            yield from _non_finite(key, values.astype(float), range(values.shape[1]))


def _non_finite(what: str, values: Array, names: Sequence[object]) -> Iterator[Flaw]:
    return flagged_values(
        "non_finite", ~np.isfinite(values), lambda frame, at: f'"{names[at]}" of {what} is {values[frame, at]}'
    )


def beyond_limits(episode: Episode, schema: Schema, limits: Limits) -> Iterator[Flaw]:
    yield from _beyond("state", episode.state, schema.state_names, limits.state_range)
    yield from _beyond("action", episode.action, schema.action_names, limits.action_range)


def _beyond(what: str, values: Array, names: Sequence[str], ranges: Array) -> Iterator[Flaw]:
    def describe(frame: int, at: int) -> str:
        allowed = f"{ranges[at, 0]:g} to {ranges[at, 1]:g}"
        return f'"{names[at]}" of the {what} is {values[frame, at]:.3f}, and the profile allows {allowed}'

    outside = (values < ranges[:, 0] - RANGE_TOLERANCE) | (values > ranges[:, 1] + RANGE_TOLERANCE)
    return flagged_values("limit", outside & np.isfinite(values), describe)


def jumps(joints: Joints, timing: Timing, limits: Limits | None) -> Iterator[Flaw]:
    yield from _jumps("state", joints.measured, joints.names, timing, limits)
    yield from _jumps("action", joints.commanded, joints.names, timing, limits)


def _jumps(what: str, values: Array, names: list[str], timing: Timing, limits: Limits | None) -> Iterator[Flaw]:
    steps = np.nan_to_num(np.abs(np.diff(values, axis=0, prepend=values[:1])))
    # The state is of its images' time, which wanders around the row's. The action is of the row's own.
    per_frame = steps / timing.frames_apart[:, None] if what == "state" else steps
    if limits:
        too_far = per_frame > SPEED_MARGIN * limits.joint_speeds / timing.fps
        too_far[:, limits.grippers] &= what == "state"
    else:
        switches = [
            "grip" in name.lower() or len(np.unique(column)) <= 2 for name, column in zip(names, values.T, strict=True)
        ]
        too_far = _stands_out(per_frame, extent(values)) & ~np.array(switches, bool)
    return flagged_values(
        "jump",
        too_far & ~timing.after_gap[:, None],
        lambda frame, at: f'"{names[at]}" of the {what} moves by {steps[frame, at]:.3f} in one frame',
    )


def _stands_out(steps: Array, extents: Array) -> Flags:
    padded = np.pad(steps, ((NEIGHBOUR_FRAMES, NEIGHBOUR_FRAMES), (0, 0)))
    # The third largest, because a spike is two steps.
    usual = np.sort(sliding_window_view(padded, 2 * NEIGHBOUR_FRAMES + 1, axis=0))[..., -3]
    return steps > np.maximum(JUMP_FACTOR * usual, np.maximum(JUMP_SHARE * extents, MIN_JUMP))

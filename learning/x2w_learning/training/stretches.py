"""Which rows of an episode a policy may learn from."""

from typing import NamedTuple

import numpy as np

from x2w_episodes.episode import Episode
from x2w_episodes.frame import CONTROL, GAP, Control


class Stretch(NamedTuple):
    rows: slice
    """Unbroken in time, and all fit to learn from."""
    starts: int
    """How many of them, from the first, may begin a chunk."""


def stretches(episode: Episode, horizon: int) -> list[Stretch]:
    """Rows that were held, flagged as a gap or under a marker are left out, and no chunk reaches across them.

    A chunk that runs past its stretch is filled with standing still. That is true only where the work ended, so
    before any other break the chunks that don't fit are left out too.
    """
    control, gap = episode.column(CONTROL), episode.column(GAP)
    is_gap, is_held, is_policys = np.zeros((3, len(episode)), bool)
    if control is not None and gap is not None:  # another program's `control` alone would mean something else
        is_gap, is_held, is_policys = gap[:, 0] != 0, control[:, 0] == Control.HOLD, control[:, 0] == Control.POLICY
    is_fit = ~(episode.marked | is_held | is_gap)
    edges = np.flatnonzero(np.diff(is_fit, prepend=False, append=False)).reshape(-1, 2).tolist()
    found = []
    for first, end in edges:
        is_last = end == edges[-1][1] and not episode.interrupted and not is_gap[end : end + 1].any()
        is_last = is_last and (bool(episode.success) or not is_policys[end - 1])  # else it was stopped at its work
        if (starts := end - first - (0 if is_last else horizon - 1)) > 0:
            found.append(Stretch(slice(first, end), starts))
    return found

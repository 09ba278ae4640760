"""Which values of an episode are joint positions, commanded and measured."""

from dataclasses import dataclass

import numpy as np

from x2w_episodes.quality.limits import Limits
from x2w_episodes.reader import Episode
from x2w_episodes.schema import Schema
from x2w_proto.arrays import Array
from x2w_proto.layout import VELOCITY

FOLLOWS_WITHIN = 0.05  # rad, beyond half of the action's spread


@dataclass(frozen=True)
class Joints:
    """Frames × values. What is not finite is NaN, so that it fails every comparison and is reported once."""

    names: list[str]
    commanded: Array
    measured: Array
    rates: Array
    """The rest of the action, such as wheel velocities."""


def joints_of(episode: Episode, schema: Schema, limits: Limits | None) -> Joints:
    """From the profile, or by name, or else the columns in which the state stays near the action."""
    state, action = (
        np.where(np.isfinite(each), each, np.nan).astype(float) for each in (episode.state, episode.action)
    )
    shared = [name for name in schema.action_names if name in schema.state_names and not name.endswith(VELOCITY)]
    if limits:
        in_action = in_state = list(range(len(limits.joint_speeds)))
    elif shared:
        in_action, in_state = ([names.index(n) for n in shared] for names in (schema.action_names, schema.state_names))
    else:
        width = min(state.shape[1], action.shape[1])
        measured, commanded = np.nan_to_num(state[:, :width]), np.nan_to_num(action[:, :width])
        follows = np.median(np.abs(measured - commanded), axis=0) <= commanded.std(axis=0) / 2 + FOLLOWS_WITHIN
        in_action = in_state = np.flatnonzero(follows & commanded.any(axis=0)).tolist()
    names = [schema.action_names[column] for column in in_action]
    return Joints(names, action[:, in_action], state[:, in_state], np.delete(action, in_action, axis=1))


def extent(values: Array) -> Array:
    """Of each column, from its lowest to its highest."""
    return np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))

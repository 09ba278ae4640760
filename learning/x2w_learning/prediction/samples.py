"""The observations that are scored, as a server would get them, each with the expert's actions that followed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from x2w_episodes.episode import Episode
from x2w_episodes.reader import Dataset
from x2w_learning.training.stretches import row_labels, stretches
from x2w_proto import wire
from x2w_proto.arrays import Array
from x2w_proto.contract import Contract
from x2w_proto.errors import InputError
from x2w_proto.policy import ChunkRequest
from x2w_runtime.executor import velocity_columns


class Sample(NamedTuple):
    request: ChunkRequest
    recorded: Array
    """Up to a chunk's rows. They stop where the expert's work does."""
    still: Array
    """The action of a hold: the row before's joint targets, and wheels at rest."""


def scorable_episode(dataset: Dataset, index: int) -> Episode:
    episode = dataset.episode(index)
    if not episode.action.any():
        remedy = (
            "The X2W corpus's validation sets have their actions zeroed. Use one of its training sets."
            if dataset.info.is_corpus
            else "Leave it out with --episodes."
        )
        raise InputError(f"every action in episode {index} of {dataset.path} is zero, so none can be scored. {remedy}")
    if not (np.isfinite(episode.state).all() and np.isfinite(episode.action).all()):
        raise InputError(
            f"episode {index} of {dataset.path} has a state or an action that is not finite. "
            "Find it with `x2w data check`, or leave the episode out with --episodes."
        )
    return episode


def scored_rows(episode: Episode, stride: int) -> dict[int, int]:
    """Each row that begins a chunk, and the end of the expert's unbroken work that it lies in."""
    found = stretches(episode, row_labels(episode), "hg-dagger")
    return {row: each.end for each in found for row in range(each.first_target, each.end, stride)}


def samples(episode: Episode, contract: Contract, stride: int, seed: int) -> Iterator[Sample]:
    ends, is_wheel = scored_rows(episode, stride), velocity_columns(contract.action_names)
    views = {camera.name: episode.frames(camera.name) for camera in contract.cameras}
    for row in range(max(ends, default=-1) + 1):
        images = {name: next(view) for name, view in views.items()}
        if row in ends:
            # A frame's noise doesn't depend on which other frames are scored.
            noise_seed = int(np.random.SeedSequence([seed, episode.index, row]).generate_state(1)[0])
            request = ChunkRequest(images, episode.state[row], episode.prompts[row], episode.action[:0], noise_seed)
            yield Sample(
                wire.read_request(wire.request_message(request, contract), contract),
                episode.action[row : min(row + contract.horizon, ends[row])],
                np.where(is_wheel, 0.0, episode.action[max(row - 1, 0)]),
            )

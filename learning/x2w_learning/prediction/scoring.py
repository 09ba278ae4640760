"""Runs a checkpoint over a dataset, and gives what `x2w predict --report` writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from x2w_episodes.editing.plan import Numbering
from x2w_episodes.reader import Dataset
from x2w_hw.profile import Profile
from x2w_learning.prediction.errors import Errors, action_units
from x2w_learning.prediction.samples import samples, scorable_episode, scored_rows
from x2w_learning.training.dataset_robot import robot_schema
from x2w_learning.training.sources import require_same_robot
from x2w_policy_server.checkpoint_folder import read_contract, resolve_checkpoint
from x2w_policy_server.serving.settings import Execution
from x2w_proto import wire
from x2w_proto.contract import Contract
from x2w_proto.errors import InputError
from x2w_runtime.dataset_fit import profile_for

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Choice:
    """Which frames are scored, and with what noise."""

    episodes: str
    """As it was typed, such as 3,7,10-19."""
    stride: int
    seed: int


def predict(
    checkpoint: str,
    data: str,
    choice: Choice,
    execution: Execution,
    robot: Path | None = None,
    on_progress: Callable[[str, int, int], None] = lambda *_: None,
) -> dict[str, Any]:
    contract, dataset = read_contract(resolve_checkpoint(checkpoint)), Dataset(data)
    profile = profile_for(dataset, robot)
    chosen = sorted(set(Numbering([dataset]).select("--episodes", choice.episodes)))
    if not chosen:
        raise InputError(f'--episodes "{choice.episodes}" matches none of the {len(dataset)} episodes in {data}.')
    scorable_episode(dataset, chosen[0])  # before the fit, since no profile would mend zeroed actions
    _require_fit(dataset, profile, contract, checkpoint)
    units, total = action_units(contract.action_names, profile), _count_frames(dataset, chosen, choice.stride)

    from x2w_policy_server.xr2_policy import load_policy  # torch takes seconds to load: bad input is refused first

    policy, done = load_policy(checkpoint, execution), 0
    errors, baseline = (Errors(contract.horizon, len(units)) for _ in range(2))
    stream = (each for n in chosen for each in samples(dataset.episode(n), contract, choice.stride, choice.seed))
    while batch := list(islice(stream, execution.max_batch)):
        for sample, chunk in zip(batch, policy.infer_batch([each.request for each in batch]), strict=True):
            errors.add(wire.read_reply(wire.reply_message(chunk), contract), sample.recorded)
            baseline.add(sample.still[None], sample.recorded)
        done += len(batch)
        on_progress("predicting", done, total)

    def compared(columns: Sequence[int]) -> dict[str, Any]:
        return {"policy": errors.summary(columns), "standing_still": baseline.summary(columns)}

    return {
        "format_version": FORMAT_VERSION,
        "checkpoint": policy.name,
        "dataset": data,
        "episodes": chosen,
        "stride": choice.stride,
        "seed": choice.seed,
        "frames": done,
        "frames_by_row": errors.counts[errors.counts > 0].tolist(),
        "joints": [
            {"name": name, "unit": units[column]} | compared([column])
            for column, name in enumerate(contract.action_names)
        ],
        "units": {unit: compared([n for n, each in enumerate(units) if each == unit]) for unit in dict.fromkeys(units)},
    }


def _require_fit(dataset: Dataset, profile: Profile | None, contract: Contract, checkpoint: str) -> None:
    if profile is None and not (dataset.info.has_names and dataset.schema.robot):
        raise InputError(
            f"{dataset.path} does not name its robot and joints, so it can't be matched with {checkpoint}, for \""
            f"{contract.robot}\". Give --robot PROFILE, with the joints in the dataset's order."
        )
    require_same_robot(robot_schema(dataset, profile), contract, dataset.path, f"the checkpoint {checkpoint}")


def _count_frames(dataset: Dataset, chosen: Sequence[int], stride: int) -> int:
    total = sum(len(scored_rows(scorable_episode(dataset, index), stride)) for index in chosen)
    if not total:
        raise InputError(
            f"the chosen episodes of {dataset.path} have no expert's rows, only a policy's own, holds or gaps. "
            "Give demonstrations or corrections."
        )
    return total

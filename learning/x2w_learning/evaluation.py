"""Scores a checkpoint, or the scripted expert, in closed loop."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from x2w_hw.profile import Profile
from x2w_learning.workers import run_seeds
from x2w_policy_server.checkpoint_folder import read_contract, resolve_checkpoint
from x2w_policy_server.serving.settings import Execution
from x2w_proto.arrays import Array
from x2w_runtime.query import Query
from x2w_runtime.report import EpisodeResult
from x2w_sim.harness import Planner, Tick, over_the_wire
from x2w_sim.rollout import Conditions, Rollout, Stage
from x2w_sim.tasks import simulated_procedure


def shown_another_episode(planner: Planner, other: Sequence[Tick]) -> Planner:
    """The state stays true. The images are those of the same tick of `other`, or its last."""

    def plan(query: Query) -> Array:
        return planner(replace(query, images=other[min(query.tick, len(other)) - 1].images))

    return plan


class PolicyTrial:
    def __init__(
        self, profile: Profile, conditions: Conditions, checkpoint: str, compile: bool, wrong_images: bool = False
    ) -> None:
        from x2w_policy_server.xr2_policy import load_policy  # torch takes seconds to load: bad input is refused first

        self.stage, self._wrong_images = Stage(profile, conditions), wrong_images
        self.policy = load_policy(checkpoint, Execution(compile=compile, max_batch=1))

    def run(self, seed: int) -> EpisodeResult:
        planner = over_the_wire(self.policy)
        if self._wrong_images:
            planner = shown_another_episode(planner, self._roll_out(seed + 1, planner).ticks)
        return self._roll_out(seed, planner).result

    def close(self) -> None:
        self.stage.close()

    def _roll_out(self, seed: int, planner: Planner) -> Rollout:
        loop = self.stage.begin(seed, self.policy.contract, lambda _: planner)
        loop.draws_every_tick = self._wrong_images
        return self.stage.finish(seed, loop)


class ScriptedTrial:
    def __init__(self, profile: Profile, conditions: Conditions) -> None:
        self._stage = Stage(profile, conditions)

    def run(self, seed: int) -> EpisodeResult:
        loop = self._stage.begin_scripted(seed)
        loop.draws_every_tick = False
        return self._stage.finish(seed, loop).result

    def close(self) -> None:
        self._stage.close()


def evaluate(
    profile: Profile,
    conditions: Conditions,
    checkpoint: str,
    seeds: Sequence[int],
    *,
    wrong_images: bool = False,
    compile: bool = False,
    workers: int,
) -> Iterator[EpisodeResult]:
    simulated_procedure(profile, conditions.scenario.task, conditions.scenario.variation)
    folder = resolve_checkpoint(checkpoint)
    profile.require_fit(read_contract(folder), checkpoint)
    return run_seeds(partial(PolicyTrial, profile, conditions, str(folder), compile, wrong_images), seeds, workers)


def evaluate_scripted(profile: Profile, conditions: Conditions, seeds: range, workers: int) -> Iterator[EpisodeResult]:
    return run_seeds(partial(ScriptedTrial, profile, conditions), seeds, workers)

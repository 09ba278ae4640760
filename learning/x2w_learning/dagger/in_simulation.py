"""A round's trials and corrections in the lockstep harness, with the scripted operator."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from x2w_episodes.reader import Dataset
from x2w_episodes.writer import DatasetWriter
from x2w_hw.profile import Profile
from x2w_learning.collection import collect
from x2w_learning.dagger.fieldwork import Reporter
from x2w_learning.dagger.history import Round, RoundFolder, Trial
from x2w_learning.dagger.plan import MAX_BUDGET, Plan
from x2w_learning.evaluation import Candidate, evaluate
from x2w_learning.workers import run_seeds
from x2w_proto.errors import X2WError
from x2w_runtime.rows import recording_schema
from x2w_runtime.settings import Settings
from x2w_sim.harness import over_the_wire
from x2w_sim.rollout import Conditions, Rollout, Stage
from x2w_sim.scenario import Scenario
from x2w_sim.seeds import TEST, TRAINING, VALIDATION
from x2w_sim.tasks import simulated_procedure

FIRST_SEED = TRAINING.stop // 2
"""Of corrections. Demonstrations count up from 0."""
FILMED_FAILURES = 3


class RecordedTrial:
    """`wanted` has the first and last sub-task to record of each seed in which the operator watches."""

    def __init__(
        self, profile: Profile, conditions: Conditions, candidate: Candidate, wanted: Mapping[int, tuple[int, int]]
    ) -> None:
        self._stage, self._policy, self._wanted = Stage(profile, conditions), candidate.load(profile), wanted

    def close(self) -> None:
        self._stage.close()

    def run(self, seed: int) -> Rollout:
        stage, names, planner = self._stage, self._stage.procedure.names, over_the_wire(self._policy)
        first, last = self._wanted.get(seed, (0, len(names) - 1))
        watchers = (lambda scene: [stage.operator(scene)]) if seed in self._wanted else lambda _: []
        loop = stage.begin(seed, self._policy.contract, lambda _: planner, watchers)
        rollout = stage.finish(seed, loop, record=True, subtasks=last + 1)
        # An episode that was ended early is no success: its robot was not meant to stand still there.
        success = None if rollout.result.success and last + 1 < len(names) else rollout.result.success
        rows = [row for row in rollout.rows if names.index(row.subtask) >= first] or rollout.rows
        return replace(rollout, result=replace(rollout.result, success=success), ticks=[], rows=rows)


class SimulatedFieldwork:
    def __init__(self, profile: Profile, plan: Plan, workers: int, report: Reporter) -> None:
        simulated_procedure(profile, plan.task, plan.variation)
        self._profile, self._plan, self._workers, self._report = profile, plan, workers, report
        self._conditions = Conditions(Scenario(plan.task, plan.variation), plan.round_trip_s, Settings())

    def validate(self, number: int, this: Round, folder: RoundFolder, policy: str) -> Iterator[Trial]:
        """Every round meets the same seeds."""
        yield from self._trials(
            f"round {number}: validating", this.validation, VALIDATION[: self._plan.validation_episodes], policy
        )
        if failed := [trial.seed for trial in this.validation if not trial.success and trial.seed is not None]:
            self._record(f"round {number}: filming failures", folder.trials, failed[:FILMED_FAILURES], policy, {})

    def test(self, number: int, this: Round, episodes: int, policy: str) -> Iterator[Trial]:
        return self._trials(f"round {number}: testing", this.test, TEST[:episodes], policy)

    def collect(self, number: int, this: Round, folder: RoundFolder, policy: str) -> None:
        """One episode serves every sub-task that still needs one."""
        first, counts = FIRST_SEED + number * MAX_BUDGET, list(this.allocation.values())
        if self._plan.demonstrations_like:
            self._demonstrate(number, first, folder.corrections)
            return
        needs = {
            first + place: [index for index, count in enumerate(counts) if place < count]
            for place in range(max(counts))
        }
        wanted = {seed: (indices[0], indices[-1]) for seed, indices in needs.items()}
        self._record(f"round {number}: correcting", folder.corrections, list(wanted), policy, wanted)

    def _demonstrate(self, number: int, first_seed: int, out: Path) -> None:
        """Where the expert fails, a further seed makes up the number."""
        count = len(Dataset(RoundFolder(Path(self._plan.demonstrations_like), number).corrections))
        seeds, saved = range(first_seed, first_seed + count), 0
        while len(seeds) <= 2 * count + 1:
            saved = 0
            for result in collect(self._profile, self._conditions.scenario, seeds, out, workers=self._workers):
                saved += result is None or bool(result.success)
                self._report(f"round {number}: demonstrating", saved, count, "")
            if saved >= count:
                return
            seeds = range(first_seed, seeds.stop + count - saved)
        raise X2WError(f"the scripted expert succeeded in only {saved} of {len(seeds)} episodes.")

    def _candidate(self, policy: str) -> Candidate:
        return Candidate(policy, self._plan.mapping, self._plan.round_recipe().compile)

    def _trials(self, stage: str, done: list[Trial], seeds: range, policy: str) -> Iterator[Trial]:
        if left := seeds[len(done) :]:
            for result in evaluate(
                self._profile, self._conditions, self._candidate(policy), left, workers=self._workers
            ):
                yield Trial.of(result)
                self._report(stage, len(done), len(seeds), f"{sum(trial.success for trial in done)} succeeded")

    def _record(
        self, stage: str, out: Path, seeds: list[int], policy: str, wanted: Mapping[int, tuple[int, int]]
    ) -> None:
        job = partial(RecordedTrial, self._profile, self._conditions, self._candidate(policy), wanted)
        with DatasetWriter(out, recording_schema(self._profile)) as writer:
            scenario = self._conditions.scenario.recorded
            missing = sorted(set(seeds) - writer.seeds(scenario))
            for rollout in run_seeds(job, missing, self._workers) if missing else ():
                if not rollout.rows:
                    raise X2WError(f"{policy} never moved the robot: {rollout.result.events[-1].cause}.")
                writer.save_episode(
                    rollout.rows, seed=rollout.result.seed, scenario=scenario, success=rollout.result.success
                )
                self._report(stage, writer.episode_count, len(seeds), "")

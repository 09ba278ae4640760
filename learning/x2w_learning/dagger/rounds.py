"""The loop: evaluate, allocate, collect, check, train, evaluate, promote. It resumes after a kill at any point."""

from pathlib import Path

from x2w_hw.procedure import find_procedure
from x2w_hw.profile import Profile
from x2w_learning.dagger import allocation
from x2w_learning.dagger.fieldwork import Fieldwork, Reporter, subtask_rates, success_rate
from x2w_learning.dagger.history import FILE, History, Round, RoundFolder, read_history, write_history
from x2w_learning.dagger.on_robot import RobotFieldwork
from x2w_learning.dagger.plan import Extent, Plan
from x2w_learning.dagger.retraining import Retraining
from x2w_learning.output_folder import locked
from x2w_proto.atomic_file import PARTIAL_SUFFIX
from x2w_proto.errors import InputError

BEST = "best"
"""A link to the checkpoint that was promoted last."""


class Rounds:
    def __init__(self, profile: Profile, folder: Path, plan: Plan, extent: Extent, report: Reporter) -> None:
        self._folder, self._plan, self._extent, self._report = folder, plan, extent, report
        procedure = find_procedure(profile, plan.task)
        allocation.weights([0.0] * len(procedure.subtasks), plan.floor)
        self._retraining = Retraining(profile, folder, plan, extent.workers, report)
        self._field: Fieldwork
        if plan.is_real:
            self._field = RobotFieldwork(profile, procedure, plan)
        else:
            from x2w_learning.dagger.in_simulation import SimulatedFieldwork  # a workstation may have no simulator

            self._field = SimulatedFieldwork(profile, plan, extent.workers, report)
        self._like = read_history(Path(plan.demonstrations_like)) if plan.demonstrations_like else None
        if self._like and sum(each.is_trained for each in self._like.rounds[1:]) < extent.rounds:
            raise InputError(f"{plan.demonstrations_like} has fewer than {extent.rounds} rounds. Lower --rounds.")
        self.history = History(
            task=procedure.name,
            subtasks=procedure.names,
            is_simulated=not plan.is_real,
            plan=plan.decisive(),
            rounds=[],
        )

    @property
    def best(self) -> int:
        return max(number for number, each in enumerate(self.history.rounds) if each.promoted)

    def run(self) -> None:
        """Raises `OperatorNeeded` where a real robot has work to do."""
        with locked(self._folder):
            self._resume()
            for number in range(self._extent.rounds + 1):
                if number == len(self.history.rounds):
                    self.history.rounds.append(self._allocate() if number else Round())
                    self._save()
                self._complete(number, self.history.rounds[number], RoundFolder(self._folder, number))
            # Last, so that no choice can rest on a test seed.
            for number, each in enumerate(self.history.rounds[: self._extent.rounds + 1]):
                for trial in self._field.test(
                    number, each, self._extent.test_episodes, self._retraining.located(each.policy)
                ):
                    each.test.append(trial)
                    self._save()

    def _resume(self) -> None:
        if not (self._folder / FILE).exists():
            if found := [path.name for path in self._folder.iterdir() if path.name != FILE + PARTIAL_SUFFIX]:
                raise InputError(f"{self._folder} holds {found[0]}, and no run of `x2w dagger`. Give a new folder.")
            return
        asked, self.history = self.history.plan, read_history(self._folder)
        if changed := [
            f"{name} {was!r}, not {asked.get(name)!r}"
            for name, was in self.history.plan.items()
            if was != asked.get(name)
        ]:
            raise InputError(
                f"{self._folder} holds a run with {'; '.join(changed)}.\n"
                "Nothing was changed. Resume with the same options, or give a new folder."
            )

    def _allocate(self) -> Round:
        rates = subtask_rates(self.history.rounds[self.best].validation, self.history.subtasks)
        episodes = allocation.episodes(allocation.weights(rates, self._plan.floor), self._plan.budget)
        return Round(allocation=dict(zip(self.history.subtasks, episodes, strict=True)), corrected_round=self.best)

    def _complete(self, number: int, this: Round, folder: RoundFolder) -> None:
        rounds = self.history.rounds
        if not this.is_trained:
            if this.corrected_round is None:
                this.policy = self._retraining.keep_base(folder)
            else:
                corrected = rounds[this.corrected_round].policy
                if not this.is_collected:
                    self._field.collect(number, this, folder, self._retraining.located(corrected))
                    self._retraining.check(number)
                    this.is_collected = True
                    self._save()
                steps = self._like.rounds[number].steps if self._like else None
                this.policy, this.steps = self._retraining.train(number, corrected, steps)
            this.is_trained = True
            self._save()
        if this.promoted is None:
            for trial in self._field.validate(number, this, folder, self._retraining.located(this.policy)):
                this.validation.append(trial)
                self._save()
            rival = rounds[this.corrected_round or 0].validation
            this.promoted = success_rate(this.validation) >= success_rate(rival)
            self._save()
        if number == self.best:
            self._link_best(this.policy)

    def _link_best(self, policy: str) -> None:
        draft = self._folder / f"{BEST}{PARTIAL_SUFFIX}"
        draft.unlink(missing_ok=True)
        if (self._folder / policy).is_dir():
            draft.symlink_to(policy)
            draft.replace(self._folder / BEST)
        else:  # a server, to which nothing can link
            (self._folder / BEST).unlink(missing_ok=True)

    def _save(self) -> None:
        write_history(self._folder, self.history)

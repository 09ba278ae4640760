"""A run's output: a checkpoint, with `logs` for TensorBoard and a `resume` folder that only training reads.

Every file is replaced atomically, and one file holds all that changes from step to step. So a kill at any moment
leaves a folder that resumes.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import safetensors.torch
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError
from torch import Tensor

from x2w_learning.output_folder import locked
from x2w_learning.training.processes import Processes
from x2w_learning.training.recipe import EXECUTION_FIELDS, Recipe
from x2w_proto.atomic_file import PARTIAL_SUFFIX, replacing, write_atomically
from x2w_proto.errors import InputError
from x2w_proto.validation import describe

RESUME_FOLDER = "resume"
ADVICE = "Nothing was changed. Train into a new folder"


class Run(BaseModel):
    """The contents of `resume/run.json`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    recipe: Recipe
    dataset_digest: str


class RunFolder:
    def __init__(self, path: Path, recipe: Recipe, processes: Processes) -> None:
        """Refuses a folder that is neither empty nor a run of this recipe."""
        self.path, self.logs, self.own_cache = path, path / "logs", path / RESUME_FOLDER / "cache"
        self.cache = Path(recipe.cache).expanduser() if recipe.cache else self.own_cache
        self._recipe, self._is_main = recipe, processes.is_main
        self._run_file = path / RESUME_FOLDER / "run.json"
        self._state_file = path / RESUME_FOLDER / "state.safetensors"
        self._earlier = self._read_run() if self._run_file.exists() else None
        if self._earlier is None:
            self._require_empty()
        else:
            self._require_recipe(self._earlier.recipe)

    def begin(self, dataset_digest: str) -> dict[str, Tensor]:
        """The learner's saved state, which is empty for a new run."""
        if self._earlier is None and self._is_main:
            run = Run(recipe=self._recipe, dataset_digest=dataset_digest)
            write_atomically(self._run_file, run.model_dump_json(indent=1).encode() + b"\n")
        if self._earlier and self._earlier.dataset_digest != dataset_digest:
            raise InputError(
                f"{self.path} holds a run on another dataset or from another checkpoint, or they have changed.\n"
                f"{ADVICE}, or resume with the same data."
            )
        if not self._state_file.exists():
            return {}
        try:
            return safetensors.torch.load_file(self._state_file)
        except SafetensorError as error:
            raise InputError(f"{self._state_file} is damaged ({error}).\n{ADVICE}.") from error

    def save(self, state: dict[str, Tensor]) -> None:
        if self._is_main:
            with replacing(self._state_file, SafetensorError) as partial:
                safetensors.torch.save_file(state, partial)

    def _read_run(self) -> Run:
        try:
            return Run.model_validate_json(self._run_file.read_bytes())
        except ValidationError as error:
            raise InputError(f"{self._run_file} is damaged ({describe(error)}).\n{ADVICE}.") from error

    def _require_empty(self) -> None:
        left_by_a_kill = {self._run_file.parent, self._run_file.with_name(self._run_file.name + PARTIAL_SUFFIX)}
        for entry in self.path.rglob("*"):
            if entry not in left_by_a_kill and not entry.is_relative_to(self.cache):
                found = entry.relative_to(self.path)
                raise InputError(f"{self.path} holds {found}, and no training run to resume.\n{ADVICE}.")

    def _require_recipe(self, earlier: Recipe) -> None:
        differences = [
            f"another {field}" if field == "model" else f"{field} {then}, not {getattr(self._recipe, field)}"
            for field, then in earlier
            # The digest tells checkpoints apart, wherever they lie.
            if field not in {*EXECUTION_FIELDS, "start_from"} and then != getattr(self._recipe, field)
        ]
        if differences:
            raise InputError(
                f"{self.path} holds a run with {'; '.join(differences)}.\n{ADVICE}, or resume with the same recipe."
            )


@contextmanager
def open_run(path: Path, recipe: Recipe, processes: Processes) -> Iterator[RunFolder]:
    """The run's own cache is removed when it ends, and kept for resuming if it is cut short."""
    with ExitStack() as stack:
        if processes.is_main:
            stack.enter_context(locked(path))
        processes.wait()
        run = RunFolder(path, recipe, processes)
        had_cache = run.own_cache.exists()
        try:
            yield run
        except InputError:
            if processes.is_main and not had_cache:
                shutil.rmtree(run.own_cache, ignore_errors=True)
            raise
        processes.wait()
        if processes.is_main:
            shutil.rmtree(run.own_cache, ignore_errors=True)

"""From a dataset to a checkpoint."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from x2w_hw.profile import Profile
from x2w_learning.training.batches import draw_batch
from x2w_learning.training.continuation import widen
from x2w_learning.training.dataset_contract import dataset_contract
from x2w_learning.training.dataset_robot import robot_schema
from x2w_learning.training.learner import Learner
from x2w_learning.training.measurement import measure_statistics
from x2w_learning.training.objective import Objective
from x2w_learning.training.progress import TrainProgress
from x2w_learning.training.recipe import Recipe
from x2w_learning.training.run_folder import open_run
from x2w_learning.training.sources import open_sources, require_same_robot
from x2w_learning.training.training_set import TrainingSet
from x2w_policy_server.backbone import Backbone
from x2w_policy_server.checkpoint import fingerprint, load_checkpoint, save_checkpoint
from x2w_policy_server.checkpoint_folder import resolve_checkpoint
from x2w_policy_server.compiling import require_compiler
from x2w_policy_server.memory import require_room
from x2w_policy_server.model import XR2
from x2w_policy_server.pretrained import Pretrained
from x2w_policy_server.tokenizer import Tokenizer
from x2w_policy_server.weights import without_weights

TRAINING_BYTES = 16
"""For each parameter: the weight, its gradient and the optimiser's state."""


def train(
    datasets: Path | str | Sequence[Path | str],
    out: Path,
    recipe: Recipe,
    progress: Callable[[TrainProgress], None],
    robot: Profile | None = None,
) -> int:
    """Keep `out` a loadable checkpoint, and return the number of steps. The same call resumes a run."""
    sources = open_sources(datasets)
    start = load_checkpoint(resolve_checkpoint(recipe.start_from)) if recipe.start_from else None
    contract = start.contract if start else dataset_contract(robot_schema(sources[0].dataset, robot), recipe)
    origin = recipe.start_from or str(sources[0].dataset.path)
    for dataset, _ in sources:
        require_same_robot(robot_schema(dataset, robot), contract, dataset.path, origin)
    if robot:
        robot.require_fit(contract, f"a policy from {origin}")
    config = start.config if start else recipe.model
    if recipe.compile:
        require_compiler()
    with without_weights():
        needed = TRAINING_BYTES * sum(weight.numel() for weight in Backbone(config, contract.cameras).parameters())
    require_room(needed, torch.device("cpu"), "training this model")
    torch.set_num_threads(recipe.threads)

    with open_run(out, recipe) as run:
        pretrained = Pretrained(recipe.backbone, recipe.model) if recipe.backbone and not start else None
        pieces = pretrained.tokenizer_json if pretrained else ""
        tokenizer = start.tokenizer if start else Tokenizer(config.text.vocabulary, pieces)
        data = TrainingSet(sources, contract, tokenizer, recipe, progress)
        if recipe.epochs:
            steps = math.ceil(recipe.epochs * data.epoch_samples / recipe.batch_size)
            recipe = recipe.model_copy(update={"steps": steps})
        digest = data.digest() + (fingerprint(start) if start else "")
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            statistics = measure_statistics(data, recipe.state_noise)
            model = XR2(config, contract, start.statistics if start else statistics, tokenizer.source)
            objective = Objective(model, data, recipe.roughness_weight)
            if start:
                model.load_state_dict(start.state_dict())
                widen(model, statistics)
                torch.nn.init.zeros_(objective.auxiliary_head.predict.weight)  # a random head would unsettle vision
            elif pretrained:
                pretrained.load_into(model.backbone)
            learner = Learner(objective, recipe)
        learner.restore(run.begin(digest))

        def save() -> None:
            run.save(learner.state())
            save_checkpoint(model, out)

        progress(TrainProgress("training", learner.steps_done, recipe.steps))
        saved_at = time.monotonic()
        while learner.steps_done < recipe.steps:
            losses = learner.step(draw_batch(data, model.normaliser, recipe, learner.steps_done))
            if time.monotonic() - saved_at >= recipe.save_every_s:
                save()
                saved_at = time.monotonic()
            progress(TrainProgress("training", learner.steps_done, recipe.steps, *losses))
        save()
    return recipe.steps

"""From a dataset to a checkpoint."""

import time
from collections.abc import Callable
from pathlib import Path

import torch

from x2w_episodes.reader import Dataset
from x2w_hw.profile import Profile
from x2w_learning.training.batches import draw_batch
from x2w_learning.training.dataset_contract import dataset_contract
from x2w_learning.training.dataset_robot import robot_schema
from x2w_learning.training.learner import Learner
from x2w_learning.training.measurement import measure_statistics
from x2w_learning.training.objective import Objective
from x2w_learning.training.progress import TrainProgress
from x2w_learning.training.recipe import Recipe
from x2w_learning.training.run_folder import open_run
from x2w_learning.training.training_set import TrainingSet
from x2w_policy_server.backbone import Backbone
from x2w_policy_server.checkpoint import save_checkpoint
from x2w_policy_server.compiling import require_compiler
from x2w_policy_server.memory import require_room
from x2w_policy_server.model import XR2
from x2w_policy_server.pretrained import Pretrained
from x2w_policy_server.tokenizer import Tokenizer
from x2w_policy_server.weights import without_weights
from x2w_proto.errors import InputError

TRAINING_BYTES = 16
"""For each parameter: the weight, its gradient and the optimiser's state."""


def train(
    dataset: Path | str,
    out: Path,
    recipe: Recipe,
    progress: Callable[[TrainProgress], None],
    robot: Profile | None = None,
) -> None:
    """Train on the CPU, keeping `out` a loadable checkpoint. The same call resumes a run that was cut short."""
    episodes = Dataset(dataset)
    if len(episodes) == 0:
        raise InputError(f"{dataset} has no episodes. Record some with `x2w collect`.")
    contract = dataset_contract(robot_schema(episodes, robot), recipe)
    if robot:
        robot.require_fit(contract, f"a policy from {dataset}")
    if recipe.compile:
        require_compiler()
    with without_weights():
        needed = TRAINING_BYTES * sum(
            weight.numel() for weight in Backbone(recipe.model, contract.cameras).parameters()
        )
    require_room(needed, torch.device("cpu"), "training this model")
    torch.set_num_threads(recipe.threads)

    with open_run(out, recipe) as run:
        pretrained = Pretrained(recipe.backbone, recipe.model) if recipe.backbone else None
        pieces = pretrained.tokenizer_json if pretrained else ""
        data = TrainingSet(episodes, contract, Tokenizer(recipe.model.text.vocabulary, pieces), progress)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            model = XR2(recipe.model, contract, measure_statistics(data, recipe.state_noise), pieces)
            if pretrained:
                pretrained.load_into(model.backbone)
            learner = Learner(Objective(model, data, recipe.roughness_weight), recipe)
        learner.restore(run.begin(data.digest()))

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

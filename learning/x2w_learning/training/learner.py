"""The optimiser's side of training: one step, and the state that the next one depends on."""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from x2w_learning.training.batches import Batch
from x2w_learning.training.muon import Muon
from x2w_learning.training.objective import Objective
from x2w_learning.training.recipe import Recipe
from x2w_proto.errors import X2WError

ADAM_BETAS = (0.9, 0.95)


def learning_rate(recipe: Recipe, step: int) -> float:
    """A linear warm-up, under a half cosine that ends at zero. Steps count from 0."""
    warm_up = min(1.0, (step + 1) / max(1.0, recipe.warmup_share * recipe.steps))
    return recipe.learning_rate * warm_up * (1 + math.cos(math.pi * step / recipe.steps)) / 2


def _inner_matrices(objective: Objective) -> dict[Tensor, None]:
    """The weights that Muon trains, as an ordered set. Adam has the tables, vectors, outputs and adaLN's gates."""
    expert = objective.model.expert
    outputs = (expert.output, expert.adaln.project, objective.auxiliary_head.predict)
    layers = (module for module in objective.modules() if isinstance(module, nn.Linear | nn.Conv3d))
    return dict.fromkeys(layer.weight for layer in layers if layer not in outputs)


class Learner:
    def __init__(self, objective: Objective, recipe: Recipe) -> None:
        self.steps_done = 0
        self._objective = objective
        self._recipe = recipe
        self._losses: Callable[[Batch], tuple[Tensor, Tensor]] = (
            torch.compile(objective, fullgraph=True, dynamic=False) if recipe.compile else objective
        )
        # Emulated bfloat16 is slower than float32.
        self._bfloat16 = recipe.bfloat16 and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        self._parameters = dict(objective.named_parameters())
        matrices = _inner_matrices(objective)
        others = [parameter for parameter in self._parameters.values() if parameter not in matrices]
        self._muon = Muon(matrices, recipe.weight_decay, torch.bfloat16 if self._bfloat16 else torch.float32)
        self._adam = torch.optim.Adam(others, betas=ADAM_BETAS, fused=True)

    def step(self, batch: Batch) -> tuple[float, float]:
        """Learn from one batch, and return its flow loss and auxiliary loss."""
        recipe = self._recipe
        with torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16):
            flow, auxiliary = self._losses(batch)
        loss = flow + recipe.auxiliary_weight * auxiliary
        self._objective.zero_grad()
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(self._parameters.values(), recipe.max_gradient_norm)
        if not (loss.isfinite() and norm.isfinite()):
            raise X2WError(
                f"training diverged at step {self.steps_done + 1}: the loss is {loss.item():.3g} and its gradient's "
                f"norm is {norm.item():.3g}.\nTrain into a new folder with a lower learning rate."
            )
        rate = learning_rate(recipe, self.steps_done)
        self._muon.step(rate)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self.steps_done += 1
        return flow.item(), auxiliary.item()

    def state(self) -> dict[str, Tensor]:
        tensors = {"steps_done": torch.tensor(self.steps_done)}
        for name, parameter in self._parameters.items():
            tensors[f"weight/{name}"] = parameter.detach()
            tensors |= {f"{kind}/{name}": value for kind, value in self._moments(parameter).items()}
        return tensors

    @torch.no_grad()
    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for key, value in tensors.items():
            kind, _, name = key.partition("/")
            if kind == "steps_done":
                self.steps_done = int(value)
            elif kind == "weight":
                self._parameters[name].copy_(value)
            else:
                self._moments(self._parameters[name])[kind] = value.clone()

    def _moments(self, parameter: Tensor) -> dict[str, Tensor]:
        return (self._muon.state if parameter in self._muon.state else self._adam.state)[parameter]

"""The losses of one batch: flow matching, and an auxiliary one that keeps vision in use."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from x2w_learning.training.batches import Batch
from x2w_learning.training.measurement import chunk_moments, scale_of
from x2w_learning.training.training_set import TrainingSet
from x2w_policy_server.flow import flow_loss
from x2w_policy_server.model import XR2

AUXILIARY_ROWS = 5


class AuxiliaryHead(nn.Module):
    """Predicts a few evenly spaced rows of absolute actions from the image tokens alone. It is not exported.

    A small model can lower the flow loss from the state and the prefix, and never learn to see. This head has neither.
    """

    rows: Tensor
    mean: Tensor
    scale: Tensor

    def __init__(self, model: XR2, data: TrainingSet) -> None:
        super().__init__()
        tokens = sum(model.backbone.image_token_counts)
        # Flattened tokens share much of their content, so at full size one optimiser step would overshoot.
        self.input_scale = tokens**-0.5
        self.predict = nn.Linear(tokens * model.config.text.width, AUXILIARY_ROWS * data.actions.shape[1])
        rows = torch.linspace(0, model.contract.horizon - 1, AUXILIARY_ROWS).round().long()
        mean, variance = chunk_moments(data)
        mean, scale = mean[rows], scale_of(variance[rows])
        for name, values in {"rows": rows, "mean": mean.float(), "scale": scale.float()}.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, image_tokens: Tensor, absolute_chunks: Tensor, is_target: Tensor) -> Tensor:
        """The mean squared error, in each action's scale."""
        target = (absolute_chunks[:, self.rows] - self.mean) / self.scale
        features = functional.layer_norm(image_tokens.float(), image_tokens.shape[-1:]).flatten(1)
        errors = (self.predict(self.input_scale * features).view_as(target) - target).square().mean(dim=-1)
        return (errors * is_target[:, self.rows]).sum() / is_target[:, self.rows].sum().clamp(min=1)


class Objective(nn.Module):
    """Everything that is trained."""

    def __init__(self, model: XR2, data: TrainingSet, roughness_weight: float) -> None:
        super().__init__()
        self.model, self._roughness_weight = model, roughness_weight
        self.auxiliary_head = AuxiliaryHead(model, data)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The flow loss and the auxiliary loss."""
        model = self.model
        images = tuple(batch.lighting.apply(image) for image in batch.observation.images)
        features, context = model.observe(batch.observation._replace(images=images))
        draws = batch.chunks, batch.flags, batch.noise, batch.times
        return (
            flow_loss(model.expert, model.config, context, *draws, self._roughness_weight, batch.is_target),
            self.auxiliary_head(features.image_tokens, batch.absolute_chunks, batch.is_target),
        )

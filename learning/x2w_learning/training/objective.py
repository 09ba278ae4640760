"""The losses of one batch: flow matching, and an auxiliary one that keeps vision in use."""

from torch import Tensor, nn
from torch.nn import functional

from x2w_learning.training.batches import Batch, auxiliary_rows
from x2w_policy_server.backbone import Backbone
from x2w_policy_server.flow import flow_loss
from x2w_policy_server.model import XR2


class AuxiliaryHead(nn.Module):
    """Predicts a few evenly spaced rows of absolute actions from the image tokens alone. It is not exported.

    A small model can lower the flow loss from the state and the prefix, and never learn to see. This head has neither.
    """

    rows: Tensor
    mean: Tensor
    scale: Tensor

    def __init__(self, backbone: Backbone, spread: Tensor) -> None:
        """`spread` is the mean and the scale of absolute actions: 2 × horizon × columns."""
        super().__init__()
        tokens, rows = sum(backbone.image_token_counts), auxiliary_rows(spread.shape[1])
        mean, scale = spread[0, rows], spread[1, rows]
        # Flattened tokens share much of their content, so at full size one optimiser step would overshoot.
        self.input_scale = tokens**-0.5
        self.predict = nn.Linear(tokens * backbone.language_model.embed_tokens.embedding_dim, mean.numel())
        for name, values in {"rows": rows, "mean": mean, "scale": scale}.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, image_tokens: Tensor, absolute_chunks: Tensor, is_target: Tensor) -> Tensor:
        """The mean squared error, in each action's scale."""
        target = (absolute_chunks[:, self.rows] - self.mean) / self.scale
        features = functional.layer_norm(image_tokens.float(), image_tokens.shape[-1:]).flatten(1)
        errors = (self.predict(self.input_scale * features).view_as(target) - target).square().mean(dim=-1)
        return (errors * is_target[:, self.rows]).sum() / is_target[:, self.rows].sum().clamp(min=1)


class Objective(nn.Module):
    """Everything that is trained."""

    def __init__(self, model: XR2, absolute_spread: Tensor, roughness_weight: float, linear_from: float = 0.0) -> None:
        super().__init__()
        self.model, self._roughness_weight, self._linear_from = model, roughness_weight, linear_from
        self.auxiliary_head = AuxiliaryHead(model.backbone, absolute_spread)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The flow loss and the auxiliary loss."""
        model = self.model
        images = tuple(batch.lighting.apply(image) for image in batch.observation.images)
        features, context = model.observe(batch.observation._replace(images=images))
        draws = batch.chunks, batch.flags, batch.noise, batch.times
        return (
            flow_loss(
                model.expert, model.config, context, *draws, self._roughness_weight, batch.is_target, self._linear_from
            ),
            self.auxiliary_head(features.image_tokens, batch.absolute_chunks, batch.is_target),
        )

"""XR-2: a Qwen3-VL backbone and an action expert, built for one contract."""

import torch
from torch import Tensor, nn

from x2w_policy_server.action_expert import ActionExpert
from x2w_policy_server.backbone import Backbone
from x2w_policy_server.config import ModelConfig
from x2w_policy_server.flow import integrate, row_flags
from x2w_policy_server.normalisation import Normaliser
from x2w_policy_server.observation import Observation
from x2w_policy_server.statistics import Statistics
from x2w_proto.contract import Contract


class XR2(nn.Module):
    def __init__(self, config: ModelConfig, contract: Contract, statistics: Statistics) -> None:
        super().__init__()
        config.require_fit(contract)
        self.config = config
        self.contract = contract
        self.statistics = statistics
        self.normaliser = Normaliser(statistics, contract)
        self.backbone = Backbone(config, contract.cameras)
        self.expert = ActionExpert(config, contract, self.backbone.scene_length)

    def forward(self, observation: Observation, prefix: Tensor, delays: Tensor, noise: Tensor) -> Tensor:
        """Normalised chunks, of which the rows from each sample's delay on are valid.

        `prefix` and `noise` are batch × horizon × columns, whatever the delays, so no shape depends on a delay.
        """
        context = self.expert.context(observation, self.backbone(observation))
        flags = row_flags(delays, torch.zeros_like(delays), self.contract.horizon)
        return integrate(self.expert, self.config, context, prefix[:, None], flags[:, None], noise[:, None])[:, 0]

"""XR-2: a Qwen3-VL backbone and an action expert, built for one contract."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from x2w_policy_server.action_expert import ActionExpert, Context
from x2w_policy_server.backbone import Backbone, Features
from x2w_policy_server.config import ModelConfig
from x2w_policy_server.flow import Problem, euler_step, integrate, row_flags
from x2w_policy_server.normalisation import Normaliser
from x2w_policy_server.observation import Observation
from x2w_policy_server.statistics import Statistics
from x2w_policy_server.tokenizer import Tokenizer
from x2w_proto.contract import Contract


class Reading(NamedTuple):
    """All that the rest of the model takes from an instruction. Each has a row for each sample."""

    spoken: Tensor
    text_memories: Tensor
    expert_memories: Tensor


class Inputs(NamedTuple):
    """A batch of requests, in absolute values. No shape depends on a delay."""

    images: tuple[Tensor, ...]
    reading: Reading
    state: Tensor
    prefix: Tensor
    """Whole chunks, of which the first `delays` rows count."""
    delays: Tensor
    noise: Tensor


class XR2(nn.Module):
    def __init__(
        self, config: ModelConfig, contract: Contract, statistics: Statistics, tokenizer_json: str = ""
    ) -> None:
        super().__init__()
        config.require_fit(contract)
        self.config = config
        self.contract = contract
        self.statistics = statistics
        self.tokenizer = Tokenizer(config.text.vocabulary, tokenizer_json)
        self.normaliser = Normaliser(statistics, contract)
        self.backbone = Backbone(config, contract.cameras)
        self.expert = ActionExpert(config, contract, self.backbone.scene_length)
        self.euler_step = euler_step

    def read(self, tokens: Tensor) -> Reading:
        spoken, memories, layers = self.backbone.read(tokens)
        return Reading(spoken, memories, self.expert.read(layers))

    def observe(self, observation: Observation) -> tuple[Features, Context]:
        index = observation.instruction_index
        reading = Reading(*(part.index_select(0, index) for part in self.read(observation.instructions)))
        return self._perceive(observation.images, reading, observation.state)

    def forward(self, inputs: Inputs) -> Tensor:
        """From pixels to absolute chunks, of which the rows from each sample's delay on are valid."""
        rows = integrate(self.expert, self.config, self.pose_problem(inputs), inputs.noise[:, None], self.euler_step)
        return self.normaliser.absolute_actions(rows[:, 0], inputs.state)

    def pose_problem(self, inputs: Inputs) -> Problem:
        normaliser, state, delays = self.normaliser, inputs.state, inputs.delays
        _, context = self._perceive(inputs.images, inputs.reading, normaliser.normalise_state(state))
        flags = row_flags(delays, torch.zeros_like(delays), self.contract.horizon)
        return Problem(context, normaliser.normalise_actions(inputs.prefix, state)[:, None], flags[:, None])

    def _perceive(self, images: Sequence[Tensor], reading: Reading, state: Tensor) -> tuple[Features, Context]:
        features = self.backbone(images, reading.spoken, reading.text_memories)
        return features, self.expert.context(state, features, reading.expert_memories)

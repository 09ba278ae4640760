"""XR-2 behind the `Policy` protocol: absolute values in, absolute values out, and nothing kept between requests."""

import numpy as np
import torch

from x2w_policy_server.checkpoint import load_checkpoint
from x2w_policy_server.checkpoint_folder import resolve_checkpoint
from x2w_policy_server.model import XR2
from x2w_policy_server.observation import Observation, decode_pixels
from x2w_policy_server.tokenizer import tokenize
from x2w_proto.arrays import Array
from x2w_proto.contract import Contract
from x2w_proto.policy import ChunkRequest


class XR2Policy:
    def __init__(self, model: XR2) -> None:
        self.model = model
        self.device = model.normaliser.state_mean.device

    @property
    def contract(self) -> Contract:
        return self.model.contract

    @torch.inference_mode()
    def infer(self, request: ChunkRequest) -> Array:
        normaliser, delay = self.model.normaliser, len(request.prefix)
        shape = (self.contract.horizon, len(self.contract.action_names))
        padded_prefix = np.zeros(shape, np.float32)
        padded_prefix[:delay] = request.prefix
        # Drawn on the host, so that a seed gives the same noise on every device.
        noise = np.random.default_rng(request.noise_seed).standard_normal(shape, np.float32)

        state = self._batch_of_one(request.state)
        observation = Observation(
            images=tuple(
                decode_pixels([request.images[camera.name]], camera).to(self.device) for camera in self.contract.cameras
            ),
            instructions=tokenize([request.prompt]).to(self.device),
            instruction_index=torch.tensor([0], device=self.device),
            state=normaliser.normalise_state(state),
        )
        prefix = normaliser.normalise_actions(self._batch_of_one(padded_prefix), state)
        rows = self.model(observation, prefix, torch.tensor([delay], device=self.device), self._batch_of_one(noise))
        chunk: Array = normaliser.absolute_actions(rows, state)[0].cpu().numpy()
        chunk[:delay] = request.prefix
        return chunk

    def _batch_of_one(self, values: Array) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)[None]


def load_policy(name: str, cpu_threads: int = 1) -> XR2Policy:
    """The checkpoint that `name` resolves to, on a CUDA device if there is one.

    `cpu_threads` applies to the whole process. More than one is slower when other processes share the cores.
    """
    model = load_checkpoint(resolve_checkpoint(name))
    torch.set_num_threads(cpu_threads)
    return XR2Policy(model.to("cuda" if torch.cuda.is_available() else "cpu"))

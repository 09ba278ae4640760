"""The model's inputs at fixed addresses and in a few shapes, as a CUDA graph needs them."""

import math
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from x2w_policy_server.model import XR2, Inputs, Reading
from x2w_policy_server.tokenizer import MAX_INSTRUCTION_TOKENS
from x2w_proto.policy import ChunkRequest

PROMPT_LENGTHS = (32, 64, 128, MAX_INSTRUCTION_TOKENS)
KERNELS_FOR_ANY_LENGTH = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""Without cuDNN's, which builds a plan for each new length."""
CACHED_TOKENS = 4096
"""Of recent prompts. For xr2-5b that is 750 MB at most."""


class Staging:
    """Use it in inference mode. All shapes share one block of memory, so a batch lasts until the next is filled."""

    def __init__(self, model: XR2, max_batch: int) -> None:
        self._model, self._device = model, model.normaliser.state_mean.device
        self._readings: OrderedDict[str, Reading] = OrderedDict()
        contract, self._layouts = model.contract, self._read("")
        self._chunk_shape = (contract.horizon, len(contract.action_names))
        self._images = [self._zeros(max_batch, c.height, c.width, 3, dtype=torch.uint8) for c in contract.cameras]
        self._state = self._zeros(max_batch, len(contract.state_names))
        self._prefix, self._noise = (self._zeros(max_batch, *self._chunk_shape) for _ in range(2))
        self._delays = self._zeros(max_batch, dtype=torch.int64)
        largest = zip(self._layouts, self._reading_shapes(max_batch, PROMPT_LENGTHS[-1]), strict=True)
        self._reading = [self._zeros(math.prod(shape), dtype=part.dtype) for part, shape in largest]

    def inputs(self, batch: int, length: int) -> Inputs:
        parts = zip(self._reading, self._reading_shapes(batch, length), strict=True)
        return Inputs(
            tuple(images[:batch] for images in self._images),
            Reading(*(flat[: math.prod(shape)].view(shape) for flat, shape in parts)),
            *(values[:batch] for values in (self._state, self._prefix, self._delays, self._noise)),
        )

    def fill(self, requests: Sequence[ChunkRequest]) -> Inputs:
        readings = [self._read(request.prompt) for request in requests]
        longest = max(map(_tokens, readings))
        inputs = self.inputs(len(requests), next(length for length in PROMPT_LENGTHS if length >= longest))
        for part in inputs.reading:
            part.zero_()
        for row, reading in enumerate(readings):
            first = -_tokens(reading)
            inputs.reading.spoken[row, first:] = True
            for staged, memories in zip(inputs.reading[1:], reading[1:], strict=True):
                staged[row, :, :, first:] = memories[0]

        prefix = np.zeros((len(requests), *self._chunk_shape), np.float32)
        for rows, request in zip(prefix, requests, strict=True):
            rows[: len(request.prefix)] = request.prefix
        # Drawn on the host, so that a seed gives the same noise on every device and in every batch.
        noise = [np.random.default_rng(r.noise_seed).standard_normal(self._chunk_shape, np.float32) for r in requests]
        images = ([request.images[camera.name] for request in requests] for camera in self._model.contract.cameras)
        values = (*images, [r.state for r in requests], prefix, [len(r.prefix) for r in requests], noise)
        for staged, value in zip((*inputs.images, *inputs[2:]), values, strict=True):
            staged.copy_(torch.from_numpy(np.array(value)))
        return inputs

    def _read(self, prompt: str) -> Reading:
        """A prompt is read once, unpadded and outside the compiled path."""
        readings = self._readings
        if prompt not in readings:
            with sdpa_kernel(KERNELS_FOR_ANY_LENGTH):
                readings[prompt] = self._model.read(self._model.tokenizer([prompt]).to(self._device))
            while sum(map(_tokens, readings.values())) > CACHED_TOKENS:
                readings.popitem(last=False)
        readings.move_to_end(prompt)
        return readings[prompt]

    def _reading_shapes(self, batch: int, length: int) -> list[tuple[int, ...]]:
        return [(batch, length), *((batch, *part.shape[1:3], length, *part.shape[4:]) for part in self._layouts[1:])]

    def _zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self._device)


def _tokens(reading: Reading) -> int:
    return reading.spoken.shape[1]

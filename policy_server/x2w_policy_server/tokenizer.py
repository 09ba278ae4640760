"""Instructions as UTF-8 bytes. Markers lie above 255, so no text can spell one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from x2w_proto.policy import MAX_PROMPT_BYTES, require_prompt

PADDING, INSTRUCTION_START, VISION_START, VISION_END = range(256, 260)
VOCABULARY_SIZE = 260
MAX_INSTRUCTION_TOKENS = 1 + MAX_PROMPT_BYTES


def tokenize(prompts: Sequence[str]) -> Tensor:
    """One row a prompt. Padding is on the left, so that every instruction ends right before the images."""
    for prompt in prompts:
        require_prompt(prompt)
    rows = [[INSTRUCTION_START, *prompt.encode()] for prompt in prompts]
    length = max(len(row) for row in rows)
    return torch.tensor([[PADDING] * (length - len(row)) + row for row in rows])

"""Prompts as tokens: UTF-8 bytes, or a pretrained backbone's pieces. Either way, no text can spell a marker."""

import json
from collections.abc import Sequence

import tokenizers
import torch
from torch import Tensor

from x2w_policy_server.config import BYTES, MAX_OPENING_TOKENS, Vocabulary
from x2w_proto.errors import ContractError, InputError
from x2w_proto.policy import MAX_PROMPT_BYTES, require_prompt

MAX_INSTRUCTION_TOKENS = MAX_OPENING_TOKENS + MAX_PROMPT_BYTES


class Tokenizer:
    def __init__(self, vocabulary: Vocabulary, source: str = "") -> None:
        """`source` is the text of a `tokenizer.json`, which any vocabulary but bytes needs."""
        self.vocabulary, self.source = vocabulary, source
        self._pieces = None if vocabulary == BYTES else _plain_pieces(source, vocabulary)

    def encode(self, prompt: str) -> list[int]:
        require_prompt(prompt)
        pieces = self._pieces.encode(prompt, add_special_tokens=False).ids if self._pieces else prompt.encode()
        if len(pieces) > MAX_PROMPT_BYTES:  # Unicode normalisation can lengthen a text
            raise ContractError(f"the prompt has {len(pieces)} tokens, and the limit is {MAX_PROMPT_BYTES}.")
        return [*self.vocabulary.opening, *pieces]

    def __call__(self, prompts: Sequence[str], length: int = 0) -> Tensor:
        """One row a prompt. Padding is on the left, so that every instruction ends right before the images."""
        rows = [self.encode(prompt) for prompt in prompts]
        length = max(length, *map(len, rows))
        return torch.tensor([[self.vocabulary.padding] * (length - len(row)) + row for row in rows])


def _plain_pieces(source: str, vocabulary: Vocabulary) -> tokenizers.Tokenizer:
    try:
        # Without its added tokens, "<|im_end|>" is ten characters. Some, such as "<think>", are not marked special.
        plain = json.loads(source) | {"added_tokens": [], "padding": None, "truncation": None}
        pieces = tokenizers.Tokenizer.from_str(json.dumps(plain))
    except Exception as error:  # the library raises plain Exception
        raise InputError(f"the model's tokenizer.json is missing or malformed ({error}).") from error
    if (largest := max(pieces.get_vocab().values(), default=0)) >= vocabulary.size:
        raise InputError(f"the tokenizer has a token {largest}, but the model has only {vocabulary.size}.")
    return pieces

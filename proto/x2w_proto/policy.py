"""A policy as the rest of the system sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from x2w_proto.arrays import Array, Image
from x2w_proto.contract import Contract
from x2w_proto.errors import ContractError

MAX_PROMPT_BYTES = 512


@dataclass(frozen=True)
class ChunkRequest:
    """All that a policy may know."""

    images: Mapping[str, Image]
    """RGB, by camera name. The wire brings each to its size in the contract."""
    state: Array
    prompt: str
    prefix: Array
    """The chunk's first rows, which the robot has committed to. No rows from standstill."""
    noise_seed: int


class Policy(Protocol):
    @property
    def contract(self) -> Contract: ...

    def infer(self, request: ChunkRequest) -> Array:
        """`contract.horizon` absolute actions, beginning with the prefix. Row i is for the observation's tick + i."""
        ...


def require_prompt(prompt: str) -> None:
    try:
        size = len(prompt.encode())
    except UnicodeError as error:
        raise ContractError(f"the prompt {prompt!r} is not UTF-8 text.") from error
    if size > MAX_PROMPT_BYTES:
        raise ContractError(f"the prompt has {size} bytes, and the limit is {MAX_PROMPT_BYTES}. Shorten it.")

"""Which scenes a seed chooses among. Nothing here imports MuJoCo."""

from dataclasses import dataclass
from typing import Literal

Variation = Literal["plain", "hard"]
COLLECTED_MOVED_SHARE = 0.5
"""Demonstrations of the plain fold move the cloth this often, so that a policy learns to follow it."""


@dataclass(frozen=True)
class Scenario:
    task: str
    variation: Variation = "plain"
    moved_share: float = 0.0
    """The chance that a plain fold's cloth is moved, or that laundry's base skids. A hard fold has its own mishaps."""

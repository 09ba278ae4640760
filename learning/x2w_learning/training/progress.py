"""What the trainer tells its caller."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class TrainProgress:
    stage: Literal["loading", "training"]
    done: int
    """Episodes or steps. Each stage opens with a report of where it starts, which is above 0 for a resumed run."""
    total: int
    flow_loss: float | None = None
    """Of the step that just ended, like `auxiliary_loss`."""
    auxiliary_loss: float | None = None

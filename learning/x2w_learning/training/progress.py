"""What the trainer tells its caller."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class TrainProgress:
    stage: Literal["planning", "loading", "caching", "training"]
    done: int
    """Episodes or steps. Each stage opens with a report of where it starts, which is above 0 for a resumed run."""
    total: int
    flow_loss: float | None = None
    """Of the step that just ended, like `auxiliary_loss`."""
    auxiliary_loss: float | None = None
    validation_loss: float | None = None
    """The flow loss on held-out episodes, when it was last measured."""
    note: str = ""
    """A line for the user to keep."""


Reporter = Callable[[TrainProgress], None]

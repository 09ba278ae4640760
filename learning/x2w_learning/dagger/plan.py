"""What a run of `x2w dagger` is asked to do."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from x2w_learning.dagger import allocation
from x2w_learning.training.recipe import EXECUTION_FIELDS, Recipe, overridden
from x2w_proto.errors import InputError
from x2w_proto.validation import describe
from x2w_sim.scenario import Variation

MAX_BUDGET = 10_000
ROUND_RECIPE = {"epochs": 2.5, "balance": True, "lead_in_rows": 8}
"""XR-2's second stage. The lead-in shows a correction as a policy must begin one: after a prefix of its own mistake."""
CONTINUED_RATE_SHARE = 0.5
"""Of the model's learning rate."""


class Plan(BaseModel):
    """A resumed run must repeat all of this."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    task: str
    variation: Variation = "plain"
    is_real: bool = False
    base: str
    mapping: str = ""
    data: tuple[str, ...]
    """The expert's datasets, as `x2w train` takes them."""
    budget: Annotated[int, Field(ge=1, le=MAX_BUDGET)] = 100
    """Episodes a round."""
    floor: float = allocation.FLOOR
    validation_episodes: Annotated[int, Field(ge=1, le=MAX_BUDGET)] = 50
    round_trip_s: float = 0.1
    restart_from: str = ""
    """Every round trains from this checkpoint, as in I3L. Without one it continues the best, as in XR-2."""
    recipe: dict[str, Any] = {}
    """The fields that differ from `ROUND_RECIPE` and the defaults."""
    trainer: str = ""
    """An outside trainer's command line."""
    demonstrations_like: str = ""
    """Another run, whose counts of episodes and steps this one spends on scripted demonstrations."""

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        try:
            return cls(**options)
        except ValidationError as error:
            raise InputError(f"the options are not valid: {describe(error)}.") from error

    def decisive(self) -> dict[str, Any]:
        recipe = {name: value for name, value in self.recipe.items() if name not in EXECUTION_FIELDS}
        return self.model_dump(mode="json") | {"recipe": recipe}

    def round_recipe(self, **own: Any) -> Recipe:
        return Recipe.from_options(**overridden(overridden(ROUND_RECIPE, self.recipe), own))


@dataclass(frozen=True)
class Extent:
    """These may change from one call to the next."""

    rounds: int = 4
    test_episodes: int = 0
    workers: int = 1

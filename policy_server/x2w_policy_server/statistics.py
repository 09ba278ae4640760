"""The means and scales that a checkpoint normalises with, by name."""

from collections.abc import Collection, Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from x2w_proto.contract import Contract
from x2w_proto.errors import InputError

MIN_SCALE = 0.01
"""In each value's SI unit. It keeps a constant value finite, and its sensor's noise small."""

Scale = Annotated[float, Field(ge=MIN_SCALE)]
_STRICT = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class StateSpread(BaseModel):
    model_config = _STRICT

    mean: float
    scale: Scale


class ActionSpread(BaseModel):
    """One number for each row of a chunk. A relative column's are taken after the state is subtracted."""

    model_config = _STRICT

    mean: tuple[float, ...]
    scale: tuple[Scale, ...]


class Statistics(BaseModel):
    model_config = _STRICT

    state: dict[str, StateSpread]
    action: dict[str, ActionSpread]
    absolute: tuple[str, ...] = ()
    """The positions that are not measured from the state."""

    def require_fit(self, contract: Contract) -> None:
        _require_names("state", self.state, contract.state_names)
        _require_names("action", self.action, contract.action_names)
        for name, spread in self.action.items():
            if not len(spread.mean) == len(spread.scale) == contract.horizon:
                raise InputError(
                    f'the statistics of the action "{name}" have {len(spread.mean)} means and {len(spread.scale)} '
                    f"scales, but a chunk has {contract.horizon} rows."
                )


def _require_names(kind: str, found: Collection[str], expected: Sequence[str]) -> None:
    for name in expected:
        if name not in found:
            raise InputError(f'the statistics lack the {kind} value "{name}".')
    for name in found:
        if name not in expected:
            raise InputError(f'the statistics have a {kind} value "{name}" that is not in the contract.')

"""Which policy may replace the one that is serving."""

from x2w_proto.contract import Contract
from x2w_proto.errors import ContractError


def require_same_contract(contract: Contract, other: Contract, name: str) -> None:
    """Robots have checked the contract, and prepare their images by it, so a promotion can't change it."""
    for field in Contract.model_fields:
        serving, offered = getattr(contract, field), getattr(other, field)
        if isinstance(serving, tuple) and len(serving) == len(offered):
            serving, offered = next((pair for pair in zip(serving, offered, strict=True) if pair[0] != pair[1]), (0, 0))
        elif isinstance(serving, tuple):
            serving, offered = (
                ", ".join(str(getattr(each, "name", each)) for each in side) or "none" for side in (serving, offered)
            )
        if serving != offered:
            raise ContractError(
                f"{name} has another contract: for {field} it has {offered}, where the robots use {serving}.\n"
                "To change the contract, start another server."
            )

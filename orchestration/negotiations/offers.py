"""Trade offers, as a gateway reports them. We only ever watch them."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field

from orchestration.negotiations.tree import OfferState

UNSETTLED = frozenset({OfferState.ACTIVE, OfferState.NEEDS_CONFIRMATION, OfferState.IN_ESCROW})
# How far on an offer is. The states that are left out are final, and come last.
STAGES = {OfferState.NEEDS_CONFIRMATION: 0, OfferState.ACTIVE: 1, OfferState.IN_ESCROW: 2}

_SPELLINGS = {
    spelling: state
    for number, state in enumerate(OfferState, 1)
    for spelling in (str(number), state.lower())
}


def state_named(value: Any) -> Any:
    """The state with that number or name. Anything else is left for the caller to refuse."""
    return _SPELLINGS.get("".join(str(value).lower().replace("_", " ").split()), value)


def _in_utc(at: datetime) -> datetime:
    try:
        return at.astimezone(UTC)
    except OverflowError:
        raise ValueError("it is outside the years 1 to 9999") from None


class Report(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(min_length=1, max_length=100)
    state: Annotated[OfferState, BeforeValidator(state_named)]
    summary: str | None = Field(
        default=None, max_length=2000, description="What changes hands, in words."
    )
    at: Annotated[AwareDatetime, AfterValidator(_in_utc)] | None = Field(
        default=None, description="When it entered that state."
    )

"""Trade offers, as a gateway reports them. We only ever watch them."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from orchestration.core.errors import read
from orchestration.core.util.words import describe
from orchestration.negotiations.tree import OfferState

UNSETTLED = frozenset({OfferState.ACTIVE, OfferState.NEEDS_CONFIRMATION, OfferState.IN_ESCROW})
# How far on an offer is. The states that are left out end it, and only a reversal can follow.
_ENDED = 3
_STAGES = {
    OfferState.NEEDS_CONFIRMATION: 0,
    OfferState.ACTIVE: 1,
    OfferState.IN_ESCROW: 2,
    OfferState.REVERSED: _ENDED + 1,
}

_SPELLINGS = {
    spelling: state
    for number, state in enumerate(OfferState, 1)
    for spelling in (str(number), state.lower())
}


def state_named(value: Any) -> Any:
    """The state with that number or name. Anything else is left for the caller to refuse."""
    return _SPELLINGS.get("".join(str(value).lower().replace("_", " ").split()), value)


def may_follow(earlier: OfferState, later: OfferState) -> bool:
    """An offer never returns to an earlier stage. An unknown state could be at any."""
    if OfferState.UNKNOWN in (earlier, later):
        return True
    return _STAGES.get(later, _ENDED) >= _STAGES.get(earlier, _ENDED)


def _in_utc(at: datetime) -> datetime:
    try:
        return at.astimezone(UTC)
    except OverflowError:
        raise ValueError("it is outside the years 1 to 9999") from None


class Report(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(min_length=1, max_length=100)
    given_state: str = Field(
        alias="state", min_length=1, max_length=200, description="Steam's number or name."
    )
    summary: str | None = Field(
        default=None, max_length=2000, description="What changes hands, in words."
    )
    at: Annotated[AwareDatetime, AfterValidator(_in_utc)] | None = Field(
        default=None, description="When it entered that state."
    )

    @property
    def state(self) -> OfferState:
        named = state_named(self.given_state)
        return named if isinstance(named, OfferState) else OfferState.UNKNOWN


def read_listed(item: Any) -> Report:
    """One offer of a list, without any detail that cannot be read. Only its id is essential."""
    try:
        return Report.model_validate(item)
    except ValidationError as error:
        odd = {fault["loc"][0] for fault in error.errors() if fault["loc"]}
    if isinstance(item, dict):
        state = describe(item.get("state")) if "state" in odd else item["state"]
        item = {name: value for name, value in item.items() if name not in odd} | {"state": state}
    return read(Report, item)

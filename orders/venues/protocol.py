"""The instructions that a venue is given, and the reports that it gives back."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from orchestration.core.errors import summarise
from orchestration.core.outcomes import Outcome, Verdict, unanswered

Amount = Annotated[Decimal, Field(ge=0, lt=10**36)]


class Instruction(BaseModel):
    do: Literal["place", "look", "cancel", "price"]
    venue: dict[str, str]  # its settings, with the credentials still sealed
    connection: str | None = None
    symbol: str
    chain: str
    side: Literal["buy", "sell"] = "buy"
    client_id: str = ""
    venue_id: str = ""
    quantity: Decimal = Decimal(0)
    price: Decimal | None = None
    since: AwareDatetime | None = None
    was_in_doubt: bool = False  # an earlier attempt under this client id had an unknown outcome


class Report(BaseModel):
    """An order as its venue sees it. The amounts are running totals."""

    status: Literal["open", "filled", "cancelled", "rejected", "absent"]
    id: Annotated[str, Field(max_length=200, coerce_numbers_to_str=True)] = ""
    filled: Amount = Decimal(0)
    cost: Amount = Decimal(0)
    fee: Amount = Decimal(0)  # taken in the asset itself


class Failure(BaseModel):
    """What a venue knows about a placing that did not end in a report."""

    is_traceable: bool = False  # our id was in the bytes that were sent, and they left in time
    is_refusal: bool = False  # if it turns out not to be there, sending it again is useless
    is_too_small: bool = False  # the market takes no order of this size


def reported(instruction: Instruction, data: Any) -> Outcome:
    """An answer that cannot be read says nothing of whether the order exists."""
    try:
        report = Report.model_validate(data)
    except ValidationError as error:
        problem = summarise(error)
    else:
        nothing = report.status == "filled" and not report.filled
        impossible = (report.status, instruction.do) == ("absent", "place")
        if not (nothing or impossible or (report.filled and not report.cost)):
            return Outcome(Verdict.OK, "", report.model_dump(mode="json"))
        problem = "its status, filled and cost disagree"
    detail = f"The venue's answer cannot be read ({problem})"
    return unanswered(detail, writes=instruction.do == "place")

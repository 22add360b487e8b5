"""Calls a venue through the ledger: the paper venue, a signing service or an exchange."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from orchestration.core.actions import Action, Invocation, Request
from orchestration.core.actors import ENGINE
from orchestration.core.models import Subject, Team
from orchestration.core.outbound import client
from orchestration.core.outbound.calls import Sender
from orchestration.core.outbound.http_arguments import HttpArguments
from orchestration.core.outcomes import Outcome, Verdict, unanswered
from orders import money
from orders.models import Position, Venue
from orders.venues import exchange
from orders.venues.protocol import Instruction, reported

TIMEOUT = timedelta(seconds=20)


def _on_paper(instruction: Instruction, call: Invocation) -> Outcome:
    if instruction.do != "place":
        # It keeps no books, so an order whose fill was never recorded never happened.
        return reported(instruction, {"status": "absent"})
    assert instruction.price is not None
    cost = money.times(instruction.quantity, instruction.price)
    return reported(instruction, {"status": "filled", "filled": instruction.quantity, "cost": cost})


def _through_service(instruction: Instruction, call: Invocation) -> Outcome:
    request: dict[str, object] = {"connection": call.connection.name, "soft_errors": "off"}
    if instruction.do == "place":
        limit = instruction.price if instruction.side == "buy" else None
        body = {
            "client_order_id": instruction.client_id,
            "side": instruction.side,
            "symbol": instruction.symbol,
            "chain": instruction.chain,
            "quantity": money.plain(instruction.quantity),
            "limit_price": limit and money.plain(limit),
        }
        request |= {"method": "POST", "path": "/orders", "body": body}
    else:
        method = "DELETE" if instruction.do == "cancel" else "GET"
        request |= {"method": method, "path": f"/orders/{instruction.client_id}"}
    arguments = HttpArguments.model_validate(request)
    outcome = client.send(
        call.connection, arguments, deadline=call.deadline, key=call.idempotency_key
    )

    answer = outcome.result or {}
    if instruction.do == "place" and answer.get("status", 0) // 100 in (3, 5):
        return unanswered(outcome.detail, writes=True)  # only a 4xx says that nothing was placed
    # A bare 404 could be a wrong path, so absence has to be stated.
    absent = answer.get("status") == 404 and answer["body"] == {"status": "absent"}
    if instruction.do == "cancel" or not (outcome.ok or (absent and instruction.do == "look")):
        return outcome
    return reported(instruction, answer["body"])


_KINDS = {"paper": _on_paper, "ccxt": exchange.perform, "http": _through_service}


def _perform(call: Invocation) -> Outcome:
    instruction = call.arguments
    outcome = _KINDS[instruction.venue["kind"]](instruction, call)
    if instruction.was_in_doubt and outcome.verdict is Verdict.PERSISTENT:
        # "Duplicate" or "no funds" may mean that the earlier attempt has arrived after all.
        facts = {**(outcome.result or {}), "is_refusal": True}
        return replace(outcome, verdict=Verdict.UNKNOWN, result=facts)
    return outcome


ACTION = Action(
    name="orders.venue",
    description="Places, looks up or cancels an approved order.",
    arguments=Instruction,
    perform=_perform,
    permission="orders.approve_order",
    internal=True,
    max_in_flight=None,
    is_bounded=True,
)


def settings_of(venue: Venue) -> dict[str, str]:
    names = ("kind", "exchange", "quote", "api_url", "sealed_settings")
    return {name: getattr(venue, name) for name in names}


def request(do: str, position: Position, **details: Any) -> Request:
    venue = position.venue
    instruction = Instruction.model_validate(
        {
            "do": do,
            "venue": settings_of(venue),
            "connection": venue.connection and venue.connection.name,
            "symbol": position.symbol,
            "chain": position.chain,
            **details,
        }
    )
    return Request(ACTION.name, instruction.model_dump(mode="json", exclude_none=True))


def sender(subject: Subject, position: Position, team: Team, revision: int = 0) -> Sender:
    scope = f"venue:{position.venue.name}"
    return Sender(
        subject=subject,
        strand="",
        team=team,
        actor=ENGINE,
        scopes=[scope],
        partner_scope=scope,
        revision=revision,
    )

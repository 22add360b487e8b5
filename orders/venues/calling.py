"""Calls a venue through core, so that the ledger, pauses and breakers all apply."""

from datetime import timedelta
from typing import Any

from orchestration.core.actions import Action, Invocation, Request
from orchestration.core.actors import ENGINE
from orchestration.core.models import Subject, Team
from orchestration.core.outbound.calls import Sender
from orchestration.core.outbound.outcomes import Outcome
from orders.models import Position
from orders.venues import exchange, paper, service
from orders.venues.protocol import Instruction

TIMEOUT = timedelta(seconds=20)
_KINDS = {"paper": paper.perform, "ccxt": exchange.perform, "http": service.perform}


def _perform(call: Invocation) -> Outcome:
    return _KINDS[call.arguments.venue["kind"]](call.arguments, call)


ACTION = Action(
    name="orders.venue",
    description="Places, looks up or cancels an approved order.",
    arguments=Instruction,
    perform=_perform,
    permission="orders.approve_order",
    internal=True,
)


def request(do: str, position: Position, **details: Any) -> Request:
    venue = position.venue
    settings = {
        name: getattr(venue, name)
        for name in ("kind", "exchange", "quote", "api_url", "sealed_settings")
    }
    instruction = Instruction.model_validate(
        {
            "do": do,
            "venue": settings,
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

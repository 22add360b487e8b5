"""Calls a venue through core, so that the ledger, pauses and breakers all apply."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from orchestration.core.actions import Action, Invocation, Request
from orchestration.core.actors import ENGINE
from orchestration.core.models import Subject, Team
from orchestration.core.outbound.calls import Sender
from orchestration.core.outcomes import Outcome, Verdict
from orders.models import Position, Venue
from orders.venues import exchange, paper, service
from orders.venues.protocol import Instruction

TIMEOUT = timedelta(seconds=20)
_KINDS = {"paper": paper.perform, "ccxt": exchange.perform, "http": service.perform}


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

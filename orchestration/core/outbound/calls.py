"""Takes a call through permission, ledger and gate before it is sent, and back afterwards.

Both halves run in a job's turn, with the subject locked.
"""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel

from orchestration.core import actions
from orchestration.core.actions import Action, Invocation, Request
from orchestration.core.actors import Actor
from orchestration.core.data import spent_keys
from orchestration.core.errors import Refused
from orchestration.core.models import Attempt, Connection, Effect, EffectState, Subject, Team
from orchestration.core.outbound import breaker, effects, gate
from orchestration.core.outbound.gate import Held
from orchestration.core.outbound.outcomes import Blame, Outcome, Verdict, refused_here, unanswered
from orchestration.core.queue.handlers import Call
from orchestration.core.util import fingerprints
from orchestration.core.values import make_storable
from orchestration.core.words import shorten

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Sender:
    subject: Subject
    strand: str
    team: Team
    actor: Actor
    scopes: Sequence[str] = ()  # pauses that hold it, besides `all` and its connection's
    partner_scope: str = ""  # the one that a Retry-After pauses, if the call has no connection
    revision: int = 0  # the subject's, which a reply must still match


@dataclass(frozen=True)
class Ticket:
    revision: int
    connection: str
    probe: bool
    intent: Attempt | None  # for a write
    waits_out_outages: bool = True


@dataclass(frozen=True)
class AlreadyApplied:
    result: Any
    by: Subject
    request: int  # which of the alternatives it was
    vouched: bool  # a look-up or a person said so, and the result is not the call's own


@dataclass(frozen=True)
class KeyConflict:
    by: Subject


@dataclass(frozen=True)
class Started:
    call: Call
    sent_at: datetime  # its timeout runs from here


class Cleared(NamedTuple):
    action: Action
    arguments: BaseModel
    connection: Connection | None


class Departure(NamedTuple):
    """On both clocks, so that whoever takes over knows when the request can no longer leave."""

    delay: timedelta
    monotonic: float
    at: datetime

    @classmethod
    def after(cls, delay: timedelta) -> "Departure":
        return cls(delay, time.monotonic() + delay.total_seconds(), timezone.now() + delay)


def begin(
    sender: Sender,
    request: Request,
    *,
    timeout: timedelta,
    key: str | None,
    alternatives: Sequence[Request] = (),
    has_failed: bool = False,
) -> Started | Held | AlreadyApplied | KeyConflict | Outcome:
    """`key` names a write, and is None for a read. An outcome means that we refused it.

    `alternatives` are all the writes that would do this work. Only one may ever be applied.
    """
    try:
        cleared = clear(sender, request, lambda name: Connection.objects.filter(name=name).first())
    except Refused as refusal:
        return refused_here(refusal.detail)
    action, connection = cleared.action, cleared.connection

    rows: dict[str, Effect] = {}
    if key is not None:
        alternatives = alternatives or [request]
        for target in sorted({each.target for each in alternatives}):
            rows[target] = effects.lock(target, key, sender.subject)
            if obstacle := _obstacle(rows[target], sender, alternatives):
                return obstacle
    way = gate.admit(connection, sender.scopes, has_failed=has_failed)
    if isinstance(way, Held):
        is_down = connection and way.by == breaker.queue_of(connection)
        return refused_here(way.reason) if is_down and not action.waits_out_outages else way

    departure, intent, was_in_doubt = Departure.after(way.delay), None, False
    if key is not None:
        effect = rows[request.target]
        is_resend = _was_sent_as(effect, request)
        was_in_doubt = is_resend and effects.key_was_in_doubt(effect)
        intent = effects.record_intent(
            effect,
            sender=sender.subject,
            strand=sender.strand,
            fingerprint=effect.fingerprint if is_resend else fingerprint(request),
            deadline=departure.at + timeout,
        )
    return started(
        sender, cleared, departure, timeout, intent, probe=way.probe, was_in_doubt=was_in_doubt
    )


def connection_name(request: Request) -> Any:
    return request.arguments.get("connection", actions.named(request.action).connection or None)


def clear(sender: Sender, request: Request, find: Callable[[str], Connection | None]) -> Cleared:
    """Refuses a call that its sender may not make, or whose arguments or connection are wrong."""
    action = actions.named(request.action)
    sender.actor.require(action.permission)
    checked, name = action.check(request.arguments), connection_name(request)
    connection = None if name is None else find(name)
    if name is not None and connection is None:
        raise Refused("unknown_connection", f"There is no connection {name!r}.")
    if connection and connection.reserved_for and not action.internal:
        detail = f"The connection {connection} is reserved for {connection.reserved_for}."
        raise Refused("reserved", detail)
    return Cleared(action, checked, connection)


def started(
    sender: Sender,
    cleared: Cleared,
    departure: Departure,
    timeout: timedelta,
    intent: Attempt | None,
    *,
    probe: bool = False,
    was_in_doubt: bool = False,
) -> Started:
    action, checked, connection = cleared
    name = connection.name if connection else ""
    ticket = Ticket(sender.revision, name, probe, intent, action.waits_out_outages)
    deadline = departure.monotonic + timeout.total_seconds()
    idempotency_key = intent.idempotency_key if intent else ""
    invocation = Invocation(
        checked, sender.actor, deadline, idempotency_key, connection, sender.team, sender.subject
    )
    perform = partial(
        _perform,
        action,
        invocation,
        departure.monotonic,
        writes=intent is not None,
        was_in_doubt=was_in_doubt,
    )
    return Started(Call(perform, (departure.delay + timeout).total_seconds(), ticket), departure.at)


def settle(sender: Sender, ticket: Ticket, outcome: Outcome) -> bool:
    """Records an answer. True if the call should wait for its breaker and not count."""
    if ticket.intent:
        effects.record_outcome(sender.subject, sender.strand, outcome, team=sender.team)
    is_down = gate.record(
        outcome,
        connection=ticket.connection,
        scope=sender.partner_scope,
        probe=ticket.probe,
        team=sender.team,
    )
    return is_down and ticket.waits_out_outages


def settle_lost(sender: Sender, *, writes: bool) -> Outcome:
    """Records that a call was started and that its answer will never come."""
    detail = "The worker stopped, or gave up, before an answer was recorded"
    outcome = unanswered(detail, writes=writes, blame=Blame.NOBODY)
    if writes:
        effects.record_outcome(sender.subject, sender.strand, outcome, team=sender.team, lost=True)
    return outcome


def settle_late(ticket: Ticket, outcome: Outcome, *, team: Team) -> None:
    if ticket.intent:
        effects.record_late(ticket.intent, outcome, team=team)


def fingerprint(request: Request) -> str:
    return fingerprints.fingerprint([request.action, request.arguments])


def _was_sent_as(effect: Effect, request: Request) -> bool:
    stored = effect.fingerprint
    return bool(stored) and fingerprints.matches(stored, [request.action, request.arguments])


def _obstacle(
    effect: Effect, sender: Sender, alternatives: Sequence[Request]
) -> Held | AlreadyApplied | KeyConflict | None:
    if effect.state == EffectState.NOT_APPLIED:
        erased = spent_keys.among([effect]).values()
        return next((KeyConflict(each.subject) for each in erased), None)
    ours = (effect.subject, effect.strand) == (sender.subject, sender.strand)
    if effect.state in effects.IN_DOUBT and not ours:
        reason = f"The same key was sent by {effect.subject}, and its outcome is not known yet."
        return Held(timezone.now() + gate.RECHECK, reason, effects.queue_of(effect))
    which = next((at for at, each in enumerate(alternatives) if _was_sent_as(effect, each)), None)
    if which is None:
        return KeyConflict(effect.subject)
    if effect.state == EffectState.APPLIED:
        vouched = effect.attempts.filter(event=EffectState.APPLIED).exists()
        return AlreadyApplied(effect.result, effect.subject, which, vouched)
    return None


def _perform(
    action: Action, invocation: Invocation, send_at: float, *, writes: bool, was_in_doubt: bool
) -> Outcome:
    if (early := send_at - time.monotonic()) > 0:
        time.sleep(early)
    if time.monotonic() >= invocation.deadline:
        return Outcome(Verdict.TRANSIENT, "Timed out before it could be sent", blame=Blame.NOBODY)
    try:
        with transaction.atomic() if action.in_transaction else nullcontext():
            outcome = action.perform(invocation)
    except Refused as refusal:
        outcome = refused_here(refusal.detail)
    except Exception as error:
        logger.exception("The action %s failed", action.name)
        # Its message could hold a secret, so that stays in the log.
        detail = f"The action raised {type(error).__name__}; the worker's log has the details"
        outcome = unanswered(
            detail, writes=writes and not action.in_transaction, blame=Blame.NOBODY
        )
    if outcome.is_conflict and was_in_doubt:
        outcome = replace(outcome, verdict=Verdict.UNKNOWN)  # the earlier request may be running
    (result, detail), notes = make_storable([outcome.result, shorten(outcome.detail, 500)])
    return replace(outcome, result=result, detail=detail, notes=(*outcome.notes, *notes))

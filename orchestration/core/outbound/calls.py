"""Takes a call through permission, ledger and gate before it is sent, and back afterwards.

Both halves run in a job's turn, with the subject locked.
"""

import hashlib
import json
import logging
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from orchestration.core import actions
from orchestration.core.actions import Action, Invocation, Request
from orchestration.core.actors import Actor
from orchestration.core.errors import Refused
from orchestration.core.models import Attempt, Connection, Effect, EffectState, Subject, Team
from orchestration.core.outbound import breaker, effects, gate
from orchestration.core.outbound.gate import Held
from orchestration.core.outbound.outcomes import Blame, Outcome, Verdict, refused_here, unanswered
from orchestration.core.queue.handlers import Call
from orchestration.core.values import make_storable, shorten

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Sender:
    subject: Subject
    strand: str
    team: Team
    actor: Actor
    scopes: Sequence[str] = ()  # pauses that hold it, besides `all` and its connection's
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
    action = actions.named(request.action)
    try:
        sender.actor.require(action.permission)
        checked = action.check(request.arguments)
        connection = _find_connection(
            request.arguments.get("connection", action.connection or None)
        )
        if connection and connection.reserved_for and not action.internal:
            raise Refused(
                "reserved",
                f"The connection {connection} is reserved for {connection.reserved_for}.",
            )
    except Refused as refusal:
        return refused_here(refusal.detail)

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

    # Both clocks are read here, so whoever takes over knows when the request can no longer leave.
    send_at = time.monotonic() + way.delay.total_seconds()
    sent_at = timezone.now() + way.delay
    intent = None
    if key is not None:
        intent = effects.record_intent(
            rows[request.target],
            sender=sender.subject,
            strand=sender.strand,
            fingerprint=_fingerprint(request),
            deadline=sent_at + timeout,
        )
    name = connection.name if connection else ""
    ticket = Ticket(sender.revision, name, way.probe, intent, action.waits_out_outages)
    deadline = send_at + timeout.total_seconds()
    idempotency_key = intent.idempotency_key if intent else ""
    invocation = Invocation(
        checked, sender.actor, deadline, idempotency_key, connection, sender.team, sender.subject
    )
    perform = partial(_perform, action, invocation, send_at, writes=key is not None)
    return Started(Call(perform, (way.delay + timeout).total_seconds(), ticket), sent_at)


def settle(sender: Sender, ticket: Ticket, outcome: Outcome) -> bool:
    """Records an answer. True if the call should wait for its breaker and not count."""
    if ticket.intent:
        effects.record_outcome(sender.subject, sender.strand, outcome, team=sender.team)
    if not ticket.connection:
        return False
    is_down = breaker.record(ticket.connection, outcome, probe=ticket.probe, team=sender.team)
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


def _find_connection(name: str | None) -> Connection | None:
    if name is None:
        return None
    if connection := Connection.objects.filter(name=name).first():
        return connection
    raise Refused("unknown_connection", f"There is no connection {name!r}.")


def _fingerprint(request: Request) -> str:
    text = json.dumps([request.action, request.arguments], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def _obstacle(
    effect: Effect, sender: Sender, alternatives: Sequence[Request]
) -> Held | AlreadyApplied | KeyConflict | None:
    if effect.state == EffectState.NOT_APPLIED:
        return None
    ours = (effect.subject, effect.strand) == (sender.subject, sender.strand)
    if effect.state in effects.IN_DOUBT and not ours:
        reason = f"The same key was sent by {effect.subject}, and its outcome is not known yet."
        return Held(timezone.now() + gate.RECHECK, reason, effects.queue_of(effect))
    fingerprints = [_fingerprint(each) for each in alternatives]
    if effect.fingerprint not in fingerprints:
        return KeyConflict(effect.subject)
    if effect.state == EffectState.APPLIED:
        vouched = effect.attempts.filter(event=EffectState.APPLIED).exists()
        which = fingerprints.index(effect.fingerprint)
        return AlreadyApplied(effect.result, effect.subject, which, vouched)
    return None


def _perform(action: Action, invocation: Invocation, send_at: float, *, writes: bool) -> Outcome:
    time.sleep(max(send_at - time.monotonic(), 0))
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
    (result, detail), notes = make_storable([outcome.result, shorten(outcome.detail, 500)])
    return replace(outcome, result=result, detail=detail, notes=(*outcome.notes, *notes))

"""Checks an outside call against permissions, the ledger and limits, and records its answer.

Both halves run in a job's turn, with the subjects locked. Each takes a list, so that a group of
calls costs about as many statements as one.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel

from orchestration.core import actions, erased_keys
from orchestration.core.actions import Action, Invocation, Request
from orchestration.core.actors import Actor
from orchestration.core.db import bulk, storage
from orchestration.core.errors import Refused
from orchestration.core.models import Connection, Effect, EffectState, Subject, Team
from orchestration.core.outbound import breaker, gate, in_flight, ledger, timeouts
from orchestration.core.outbound.client import HTTP
from orchestration.core.outbound.gate import Held
from orchestration.core.outcomes import (
    Blame,
    Outcome,
    Verdict,
    of_refusal,
    refused_here,
    unanswered,
)
from orchestration.core.people import visibility
from orchestration.core.queue.handlers import GRACE_SECONDS, Call
from orchestration.core.util import exact_json
from orchestration.core.util.values import make_storable
from orchestration.core.util.words import shorten

logger = logging.getLogger(__name__)

_KEY_BUSY = timedelta(seconds=1)


@dataclass(frozen=True, kw_only=True)
class Sender:
    subject: Subject
    strand: str
    team: Team
    actor: Actor
    scopes: Sequence[str] = ()  # pauses that hold it, besides `all` and its connection's
    partner_scope: str = ""  # the one that a Retry-After pauses, if the call has no connection
    revision: int = 0  # the subject's, which a reply must still match
    traceparent: str = ""
    step: str = ""  # see `Invocation`
    is_personal: bool = False  # likewise


@dataclass(frozen=True)
class Ticket:
    revision: int
    connection: str
    probe: bool
    intent: ledger.Entry | None  # for a write
    waits_out_outages: bool = True


@dataclass(frozen=True)
class AlreadyApplied:
    result: Any
    by: Subject
    request: int  # which of the alternatives it was
    vouched: bool  # a look-up or a person said so, and the result is not the call's own
    is_carried: bool = False  # a restore carried it over, and its maker has yet to reach it again
    strand: str = ""  # of its sender


@dataclass(frozen=True)
class KeyConflict:
    by: Subject


@dataclass(frozen=True)
class Started:
    call: Call
    sent_at: datetime  # its timeout runs from here
    is_idempotent: bool = False  # its connection makes a resend safe


Begun = Started | Held | AlreadyApplied | KeyConflict | Outcome


@dataclass(frozen=True)
class Outgoing:
    """A call that its sender wants to make."""

    sender: Sender
    request: Request
    timeout: timedelta
    key: str | None  # names a write, and is None for a read
    # All the writes that would do this work. Only one may ever be applied.
    alternatives: Sequence[Request] = ()
    has_failed: bool = False

    @property
    def writes(self) -> Sequence[Request]:
        return () if self.key is None else self.alternatives or [self.request]

    @property
    def effect_names(self) -> list[ledger.Name]:
        return sorted({(each.target, self.key or "") for each in self.writes})


class Answer(NamedTuple):
    sender: Sender
    ticket: Ticket
    outcome: Outcome


class Settled(NamedTuple):
    spared: bool  # the call should wait for its breaker, and not count
    came_second: bool  # the ledger had settled the write already
    has_locked_limits: bool  # so no call may begin in this transaction


class _Cleared(NamedTuple):
    action: Action
    arguments: BaseModel
    connection: Connection | None
    place: in_flight.Place | None


def begin(
    sender: Sender,
    request: Request,
    *,
    timeout: timedelta,
    key: str | None,
    alternatives: Sequence[Request] = (),
    has_failed: bool = False,
) -> Begun:
    """`begin_all`, for one call."""
    return begin_all([Outgoing(sender, request, timeout, key, alternatives, has_failed)])[0]


def begin_all(outgoing: Sequence[Outgoing]) -> list[Begun]:
    """What comes of each call, as if they were begun in turn. An outcome is our own refusal."""
    if not outgoing:
        return []
    find = cache(_find_connection)
    checked = [(call, _clear(call, find)) for call in outgoing]
    allowed = [(call, cleared) for call, cleared in checked if isinstance(cleared, _Cleared)]
    rows = ledger.lock_free(
        {name: call.sender.subject for call, _ in allowed for name in call.effect_names}
    )
    erased = erased_keys.erased_effects(rows.values())
    limits = gate.Gate(
        [(cleared.connection, call.sender.scopes) for call, cleared in allowed],
        [cleared.place for _, cleared in allowed if cleared.place],
    )

    begun: list[Begun] = []
    for call, cleared in checked:
        if isinstance(cleared, Outcome):
            begun.append(cleared)
        else:
            begun.append(_first_obstacle(call, rows, erased) or _start(call, cleared, limits, rows))
    limits.save()
    tickets = [each.call.ticket for each in begun if isinstance(each, Started)]
    ledger.store([ticket.intent for ticket in tickets if ticket.intent])
    return begun


def _find_connection(name: str) -> Connection | None:
    found = bulk.select(Connection, "SELECT {columns} FROM core_connection WHERE name = %s", name)
    return found[0] if found else None


def _clear(call: Outgoing, find: Callable[[str], Connection | None]) -> _Cleared | Outcome:
    """Refuses a call that its sender may not make, or whose arguments or connection are wrong."""
    actor = call.sender.actor
    try:
        action = actions.named(call.request.action)
        actor.require(action.permission)
        # They share parts with run data that is kept in memory, and an app's code may change them.
        given = call.request.arguments
        checked = action.check(given if action is HTTP else deepcopy(given))
        name = given.get("connection", action.connection or None)
        if action.complete:
            checked, name = action.complete(checked)
    except Refused as refusal:
        return refused_here(refusal.detail)
    connection = None if name is None else find(str(name))
    if name is not None and connection is None:
        return refused_here(f"There is no connection {name!r}.")
    if connection and connection.owner_id and not visibility.sees(actor, connection.owner):
        return refused_here(f"{actor} may not use {connection}, which is a private team's.")
    if connection and connection.reserved_for and not action.internal:
        return refused_here(
            f"The connection {connection} is reserved for {connection.reserved_for}."
        )
    if connection and action.connection_kind not in ("", connection.type):
        return refused_here(f"{action.name} cannot use {connection}, {connection.type.label}.")
    place = in_flight.place_for(action, connection, call.sender.subject, call.sender.strand)
    return _Cleared(action, checked, connection, place)


def _start(
    call: Outgoing, cleared: _Cleared, limits: gate.Gate, rows: Mapping[ledger.Name, Effect]
) -> Started | Held | Outcome:
    sender, (action, checked, connection, place) = call.sender, cleared
    way = limits.admit(connection, sender.scopes, has_failed=call.has_failed, place=place)
    if isinstance(way, Held):
        is_down = connection and way.by == breaker.queue_of(connection)
        return refused_here(way.reason) if is_down and not action.waits_out_outages else way

    # On both clocks, so that whoever takes over knows when the request can no longer leave.
    send_at, sent_at = time.monotonic() + way.delay.total_seconds(), timezone.now() + way.delay
    intent, was_in_doubt = None, False
    if call.key is not None:
        effect = rows[call.request.target, call.key]
        is_resend = _was_sent_as(effect, call.request)
        was_in_doubt = is_resend and ledger.key_was_in_doubt(effect)
        intent = ledger.intend(
            effect,
            sender=sender.subject,
            strand=sender.strand,
            fingerprint=effect.fingerprint if is_resend else fingerprint(call.request),
            deadline=sent_at + call.timeout,
        )
    name = connection.name if connection else ""
    ticket = Ticket(sender.revision, name, way.probe, intent, action.waits_out_outages)
    deadline = send_at + call.timeout.total_seconds()
    idempotency_key = intent.idempotency_key if intent else ""
    invocation = Invocation(
        *(checked, sender.actor, deadline, idempotency_key, connection),
        *(sender.team, sender.subject, sender.traceparent),
        is_in_doubt=intent is not None and intent.effect.state == EffectState.UNKNOWN,
        step=sender.step,
        is_personal=sender.is_personal,
    )
    perform = partial(
        _perform, action, invocation, send_at, writes=intent is not None, was_in_doubt=was_in_doubt
    )
    seconds = (way.delay + call.timeout).total_seconds()
    begun = Call(perform, seconds, ticket, place.target if place else "")
    return Started(begun, sent_at, action.is_idempotent(connection))


def settle(sender: Sender, ticket: Ticket, outcome: Outcome) -> bool:
    """`settle_all`, for one answer. True if the call should wait for its breaker and not count."""
    return settle_all([Answer(sender, ticket, outcome)])[0].spared


def settle_all(answers: Sequence[Answer]) -> list[Settled]:
    """Records answers. Give them in the order that they came, which a breaker counts by."""
    if not answers:
        return []
    rows = ledger.lock_intended([ticket.intent for _, ticket, _ in answers if ticket.intent])
    awaited, came_second = [], []
    for sender, ticket, outcome in answers:
        effect = rows.get(ticket.intent.effect.pk) if ticket.intent else None
        if effect and ledger.is_in_doubt_for(effect, sender.subject, sender.strand):
            awaited.append((effect, outcome, sender.team))
            came_second.append(False)
        else:
            came_second.append(ticket.intent is not None)
    ledger.record_outcomes(awaited)
    counted = gate.record(
        [
            gate.Report(outcome, ticket.connection, ticket.probe, sender.team, sender.partner_scope)
            for sender, ticket, outcome in answers
        ]
    )
    return [
        Settled(each.is_down and answer.ticket.waits_out_outages, is_second, each.has_locked)
        for answer, each, is_second in zip(answers, counted, came_second, strict=True)
    ]


def settle_lost(sender: Sender, *, writes: bool) -> Outcome:
    """Records that a call was started and that its answer will never come."""
    detail = "The worker stopped, or gave up, before an answer was recorded"
    outcome = unanswered(detail, writes=writes, blame=Blame.NOBODY)
    if writes:
        ledger.record_outcome(sender.subject, sender.strand, outcome, team=sender.team, lost=True)
    return outcome


def settle_late(ticket: Ticket, outcome: Outcome, *, team: Team) -> None:
    if ticket.intent:
        ledger.record_late(ticket.intent, outcome, team=team)


def fingerprint(request: Request) -> str:
    return exact_json.fingerprint([request.action, request.arguments])


def _was_sent_as(effect: Effect, request: Request) -> bool:
    stored = effect.fingerprint
    return bool(stored) and exact_json.matches(stored, [request.action, request.arguments])


def _first_obstacle(
    call: Outgoing, rows: Mapping[ledger.Name, Effect], erased: Mapping[ledger.Name, Effect]
) -> Held | AlreadyApplied | KeyConflict | None:
    for name in call.effect_names:
        if obstacle := _obstacle(call, rows.get(name), erased.get(name)):
            return obstacle
    return None


def _obstacle(
    call: Outgoing, effect: Effect | None, erased: Effect | None
) -> Held | AlreadyApplied | KeyConflict | None:
    """`effect` is None if someone else has it locked. `erased` is an old write with its key."""
    if effect is None:
        return Held(timezone.now() + _KEY_BUSY, "Another worker is looking at the same key.")
    if effect.state == EffectState.NOT_APPLIED:
        return KeyConflict(erased.subject) if erased else None
    ours = ledger.is_in_doubt_for(effect, call.sender.subject, call.sender.strand)
    if effect.state in ledger.IN_DOUBT and not ours:
        reason = f"The same key was sent by {effect.subject}, and its outcome is not known yet."
        return Held(timezone.now() + gate.RECHECK, reason, ledger.queue_of(effect))
    which = next((at for at, each in enumerate(call.writes) if _was_sent_as(effect, each)), None)
    if which is None:
        return KeyConflict(effect.subject)
    if effect.state == EffectState.APPLIED:
        events = list(effect.attempts.values_list("event", flat=True))
        last = [
            each for each in events if each in (ledger.INTENT, ledger.CARRIED, ledger.RECLAIMED)
        ]
        vouched, is_carried = EffectState.APPLIED in events, last[-1:] == [ledger.CARRIED]
        return AlreadyApplied(
            effect.result, effect.subject, which, vouched, is_carried, effect.strand
        )
    return None


@contextmanager
def _watched(action: Action, deadline: float) -> Iterator[None]:
    """A thread's answer is still worth having a little late. A transaction holds locks."""
    limit = deadline if action.in_transaction else deadline + GRACE_SECONDS
    with (
        transaction.atomic() if action.in_transaction else nullcontext(),
        nullcontext() if action.is_bounded else timeouts.enforced(action.name, limit),
    ):
        yield


def _perform(
    action: Action, invocation: Invocation, send_at: float, *, writes: bool, was_in_doubt: bool
) -> Outcome:
    if (early := send_at - time.monotonic()) > 0:
        time.sleep(early)
    if time.monotonic() >= invocation.deadline:
        return Outcome(Verdict.TRANSIENT, "Timed out before it could be sent", blame=Blame.NOBODY)
    try:
        with _watched(action, invocation.deadline):
            outcome = action.perform(invocation)
    except Refused as refusal:
        outcome = of_refusal(refusal)
    except Exception as error:
        if action.in_transaction and storage.is_write_failure(error):
            raise  # its whole turn is taken again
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

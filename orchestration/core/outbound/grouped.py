"""Begins and settles many calls in a few statements.

Only the plain case is done here: a first sending through an open gate, and its success. Each call
that is anything else is left untouched, for `calls` to take in a turn of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from orchestration.core.actions import Request
from orchestration.core.errors import Refused
from orchestration.core.models import Connection, Hold
from orchestration.core.outbound import breaker, calls, effects, gate
from orchestration.core.outbound.calls import Sender, Started
from orchestration.core.outbound.outcomes import Blame
from orchestration.core.queue.handlers import Reply


@dataclass(frozen=True)
class Wish:
    sender: Sender
    request: Request
    timeout: timedelta
    key: str | None
    alternatives: Sequence[Request]


def begin(wishes: Sequence[Wish]) -> list[Started | None]:
    if not wishes:
        return []
    paused = set(Hold.objects.values_list("scope", flat=True))
    names = {calls.connection_name(each.request) for each in wishes} - {None}
    connections = Connection.objects.in_bulk(names, field_name="name")
    cleared = {
        at: found
        for at, wish in enumerate(wishes)
        if (found := _cleared(wish, connections, paused))
    }
    departure = calls.Departure.after(timedelta(0))
    blanks = {
        at: effects.blank(wish.request.target, wish.key, wish.sender.subject)
        for at, wish in enumerate(wishes)
        if at in cleared and wish.key is not None
    }
    for at, effect in blanks.items():
        wish = wishes[at]
        effects.intend(
            effect,
            sender=wish.sender.subject,
            strand=wish.sender.strand,
            fingerprint=calls.fingerprint(wish.request),
            deadline=departure.at + wish.timeout,
        )
    intents = dict(zip(blanks, effects.record_first_intents(list(blanks.values())), strict=True))
    return [
        calls.started(wish.sender, cleared[at], departure, wish.timeout, intents.get(at))
        if at in cleared and (wish.key is None or intents[at])
        else None
        for at, wish in enumerate(wishes)
    ]


def _cleared(
    wish: Wish, connections: dict[str, Connection], paused: set[str]
) -> calls.Cleared | None:
    try:
        cleared = calls.clear(wish.sender, wish.request, connections.get)
    except Refused:
        return None
    has_one_target = all(each.target == wish.request.target for each in wish.alternatives)
    is_open = gate.is_wide_open(cleared.connection, wish.sender.scopes, paused)
    return cleared if has_one_target and is_open and not cleared.action.in_transaction else None


def settle(replies: Sequence[Reply]) -> list[bool]:
    """Whether each was recorded."""
    # A breaker counts failures in a row, so the successes among them must keep their places.
    troubled = {
        reply.ticket.connection for reply in replies if reply.outcome.blame is Blame.SERVICE
    }
    plain = [
        reply.outcome.ok and not (reply.ticket.probe or reply.ticket.connection in troubled)
        for reply in replies
    ]
    writes = [
        reply
        for reply, is_plain in zip(replies, plain, strict=True)
        if is_plain and reply.ticket.intent
    ]
    recorded = effects.record_successes([(reply.ticket.intent, reply.outcome) for reply in writes])
    return [
        is_plain and (not reply.ticket.intent or reply.ticket.intent.effect_id in recorded)
        for reply, is_plain in zip(replies, plain, strict=True)
    ]


def credit_breakers(replies: Sequence[Reply]) -> None:
    """For those that were settled. It locks connections, so it comes after every effect."""
    answered = {
        reply.ticket.connection for reply in replies if reply.outcome.blame is not Blame.NOBODY
    }
    breaker.forget_failures(answered - {""})

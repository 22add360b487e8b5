"""The ledger of outside writes. Each write's intent commits here before anything is sent."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from orchestration.core import erased_keys
from orchestration.core.db import bulk, sql
from orchestration.core.errors import Refused
from orchestration.core.inbox import alerts
from orchestration.core.models import Attempt, Effect, EffectState, Subject, Team
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.queue import jobs

IN_DOUBT = (EffectState.SENDING, EffectState.UNKNOWN)
INTENT, UNDONE, REPLAYED = "intent", "undone", "replayed"
# A restore carried it over from the database that it replaced, and then its maker took it up.
CARRIED, RECLAIMED = "carried", "reclaimed"
REPEATS = 3
REPEAT_WINDOW = timedelta(hours=1)
_FAILURES = (Verdict.TRANSIENT, Verdict.PERSISTENT, Verdict.UNKNOWN)
_NAMING = ("id", "connection", "key")
_CHANGING = [each.name for each in Effect._meta.concrete_fields if each.name not in _NAMING]

Name = tuple[str, str]  # a write's connection and key


@dataclass
class Entry:
    """An `Attempt`, without the cost of a model's instance. It gets its id once it is stored."""

    effect: Effect
    event: str
    detail: str
    idempotency_key: str
    pk: int = 0


def queue_of(effect: Effect) -> str:
    return f"effect:{effect.pk}"


def lock(connection: str, key: str, sender: Subject) -> Effect:
    """The effect's row, made if need be, so that rivals for one key have something to wait on."""
    blank = Effect(connection=connection, key=key, **sender.columns)
    Effect.objects.bulk_create([blank], ignore_conflicts=True)
    return Effect.objects.select_for_update().get(connection=connection, key=key)


def lock_free(wanted: Mapping[Name, Subject]) -> dict[Name, Effect]:
    """The rows of these writes, made if need be, except those that someone else has locked.

    The caller may hold other effects already, so waiting for one could deadlock. Only a rival's
    new row is waited for, and those are made in one order everywhere.
    """
    blanks = [
        Effect(connection=connection, key=key, **sender.columns)
        for (connection, key), sender in sorted(wanted.items())
    ]
    bulk.insert_absent(blanks, unique=["connection", "key"])
    rows = [each for each in blanks if each.pk]
    if stored := [Q(connection=each.connection, key=each.key) for each in blanks if not each.pk]:
        free = Effect.objects.select_for_update(skip_locked=True)
        rows += free.filter(Q(*stored, _connector=Q.OR))
    return {(each.connection, each.key): each for each in rows}


def is_known(connections: Collection[str], key: str) -> bool:
    """Whether a write to one of them has had this key, even if it has been erased since."""
    rows = Effect.objects.filter(connection__in=connections, key=key)
    erased = erased_keys.erased_effects([Effect(connection=each, key=key) for each in connections])
    return bool(erased) or rows.exists()


def in_doubt(sender: Subject) -> QuerySet[Effect]:
    return Effect.objects.filter(state__in=IN_DOUBT, **sender.columns).order_by("pk")


def lock_in_doubt(sender: Subject, strand: str) -> Effect | None:
    """A strand has at most one write in doubt."""
    return in_doubt(sender).filter(strand=strand).select_for_update().first()


def key_was_in_doubt(effect: Effect) -> bool:
    """Whether a request under its present Idempotency-Key ever had an unknown outcome."""
    return _key_met(effect, Verdict.UNKNOWN)


def _key_met(effect: Effect, event: str) -> bool:
    key = effect.idempotency_key
    return bool(key) and effect.attempts.filter(idempotency_key=key, event=event).exists()


def intend(
    effect: Effect, *, sender: Subject, strand: str, fingerprint: str, deadline: datetime
) -> Entry:
    """Changes a locked effect, and returns its intent. `store` writes both."""
    if effect.state == EffectState.NOT_APPLIED:
        if effect.fingerprint != fingerprint:
            effect.fingerprint, effect.idempotency_key = fingerprint, str(uuid.uuid4())
        effect.state = EffectState.SENDING
    # A resend stays unknown, so that its failure cannot be taken to settle the first send.
    effect.subject_type, effect.subject_id = sender
    effect.strand, effect.may_leave_until = strand, deadline
    return _entry(effect, INTENT)


def lock_intended(intents: Sequence[Entry]) -> dict[int, Effect]:
    """By id, the effects of these intents."""
    if not intents:
        return {}
    return _locked("id IN %s", [intent.effect.pk for intent in intents])


def lock_in_doubt_of(senders: Collection[tuple[Subject, str]]) -> dict[tuple[Subject, str], Effect]:
    """As `lock_in_doubt`, for each subject and strand. The subjects are of one type."""
    subjects, strands = zip(*senders, strict=True)
    found = _locked(
        "subject_type = %s AND subject_id IN %s AND strand IN %s AND state IN %s",
        *(subjects[0].type, {each.id for each in subjects}, strands, IN_DOUBT),
    )
    return {(effect.subject, effect.strand): effect for effect in found.values()}


def _locked(condition: str, *values: Any) -> dict[int, Effect]:
    statement = f"SELECT {{columns}} FROM core_effect WHERE {condition} ORDER BY id FOR UPDATE"
    return {effect.pk: effect for effect in bulk.select(Effect, statement, *values)}


def is_in_doubt_for(effect: Effect, sender: Subject, strand: str) -> bool:
    return effect.state in IN_DOUBT and (effect.subject, effect.strand) == (sender, strand)


def record_outcome(
    sender: Subject, strand: str, outcome: Outcome, *, team: Team, lost: bool = False
) -> None:
    if effect := lock_in_doubt(sender, strand):
        record_outcomes([(effect, outcome, team)], lost=lost)


def record_outcomes(
    answered: Sequence[tuple[Effect, Outcome, Team]], *, lost: bool = False
) -> None:
    """For locked effects that are in doubt. The team is told if one keeps failing."""
    entries = []
    for effect, outcome, _ in answered:
        if effect.state == EffectState.SENDING and not lost:
            effect.may_leave_until = None
        if outcome.is_applied:
            effect.state, effect.result = EffectState.APPLIED, outcome.result
        elif outcome.verdict is Verdict.UNKNOWN:
            effect.state = EffectState.UNKNOWN
        elif effect.state == EffectState.SENDING:
            effect.state = EffectState.NOT_APPLIED
            is_refusal = outcome.verdict is not Verdict.TRANSIENT and not outcome.keeps_key
            if is_refusal and not key_was_in_doubt(effect):
                effect.fingerprint = ""  # under the same key, a partner would replay its refusal
        entries.append(_entry(effect, outcome.verdict, outcome.detail))
        if outcome.is_replayed:
            detail = "The partner has stored that failure for this key."
            entries.append(_entry(effect, REPLAYED, detail))
    store(entries)
    _alert_if_repeating([each for each in answered if not each[1].ok])


def conclude(sender: Subject, strand: str, *, applied: bool, how: str, result: Any = None) -> None:
    """Settles a write in doubt, on the word of a look-up or a person."""
    if effect := lock_in_doubt(sender, strand):
        effect.state = EffectState.APPLIED if applied else EffectState.NOT_APPLIED
        effect.result = result
        if not applied and _key_met(effect, REPLAYED):
            effect.fingerprint = ""  # under the same key, only that failure would come back
        _save(effect, effect.state, how)


def require_departed(sender: Subject, strand: str) -> None:
    """Refuses a person's "it did not go through" while the request can still leave."""
    effect = lock_in_doubt(sender, strand)
    if effect and effect.may_leave_until and timezone.now() < effect.may_leave_until:
        raise Refused(
            "still_in_flight",
            f"The request may be on its way until {effect.may_leave_until:%H:%M:%S %Z}. "
            "Look in the partner's records again after that.",
        )


def record_done_by_hand(connection: str, key: str, *, sender: Subject, how: str) -> None:
    """Uses up a key whose work a person did, so that a later request under it blocks."""
    effect = lock(connection, key, sender)
    if effect.state == EffectState.NOT_APPLIED:
        effect.state, effect.fingerprint = EffectState.APPLIED, ""
        effect.subject_type, effect.subject_id = sender
        _save(effect, effect.state, how)


def applied_by(sender: Subject) -> QuerySet[Effect]:
    return Effect.objects.filter(state=EffectState.APPLIED, **sender.columns).order_by("pk")


def abandon(sender: Subject, strand: str) -> Effect | None:
    """Gives up waiting for an answer. Returns the write, if one is left unknown."""
    effect = lock_in_doubt(sender, strand)
    if effect and effect.state == EffectState.SENDING:
        effect.state = EffectState.UNKNOWN
        _save(effect, Verdict.UNKNOWN, "No answer was recorded.")
    return effect


def record_undone(connection: str, key: str, *, sender: Subject) -> None:
    """Frees the key, or a later run would be told that the write still stands."""
    effect = lock(connection, key, sender)
    if effect.state == EffectState.APPLIED:
        effect.state, effect.fingerprint, effect.result = EffectState.NOT_APPLIED, "", None
        _save(effect, UNDONE, f"{str(sender).capitalize()} undid it.")


def reclaim(connection: str, key: str, *, sender: Subject, strand: str) -> None:
    """Gives a carried write back to the restored work that had made it."""
    effect = lock(connection, key, sender)
    (effect.subject_type, effect.subject_id), effect.strand = sender, strand
    _save(effect, RECLAIMED, "The work that made it has reached it again.")


def times_undone(connection: str, keys: Sequence[str]) -> Counter[str]:
    return _times(UNDONE, connection, keys)


def sent_again(connection: str, keys: Sequence[str]) -> set[str]:
    return {key for key, times in _times(INTENT, connection, keys).items() if times > 1}


def _times(event: str, connection: str, keys: Sequence[str]) -> Counter[str]:
    statement = (
        "SELECT key FROM core_effect JOIN core_attempt ON effect_id = core_effect.id "
        "WHERE connection = %s AND key IN %s AND event = %s"
    )
    return Counter(sql.column(statement, connection, keys, event))


def record_late(intent: Entry, outcome: Outcome, *, team: Team) -> None:
    """Keeps an answer that a stale worker got. A success is believed, so it is never resent."""
    effect = Effect.objects.select_for_update().get(pk=intent.effect.pk)
    since = effect.attempts.filter(pk__gt=intent.pk)
    same_request = effect.idempotency_key == intent.idempotency_key
    stands = outcome.is_applied and not since.filter(event=UNDONE).exists()
    if stands and same_request and effect.state != EffectState.APPLIED:
        effect.state, effect.result = EffectState.APPLIED, outcome.result
    _save(effect, "late", f"{outcome.verdict}: {outcome.detail}")
    if outcome.is_applied and since.filter(event=EffectState.NOT_APPLIED).exists():
        alerts.raise_alert(
            topic=f"contradicted:{effect.pk}",
            team=team,
            title=f"Urgent. A write may have happened twice: {effect}",
            body="It was judged not to have gone through, but a late answer says that it did. "
            f"Check the partner's records.\n{_link(effect)}",
        )


def _link(effect: Effect) -> str:
    return alerts.link(reverse("admin:core_effect_change", args=[effect.pk]))


def _entry(effect: Effect, event: str, detail: str = "") -> Entry:
    return Entry(effect, str(event), detail, effect.idempotency_key)


def _save(effect: Effect, event: str, detail: str = "") -> None:
    store([_entry(effect, event, detail)])


def store(entries: Sequence[Entry]) -> None:
    """Writes entries and their locked effects, and wakes whatever waits for a settled one."""
    changed, now = list({each.effect.pk: each.effect for each in entries}.values()), timezone.now()
    for effect in changed:
        effect.changed_at = now
    bulk.update(changed, _CHANGING)
    rows = [
        {
            "subject_type": each.effect.subject_type,
            "subject_id": each.effect.subject_id,
            "effect_id": each.effect.pk,
            "at": now,
            "event": each.event,
            "detail": each.detail,
            "idempotency_key": each.idempotency_key,
        }
        for each in entries
    ]
    for entry, pk in zip(entries, bulk.insert_values(Attempt, rows), strict=True):
        entry.pk = pk
    jobs.release(*(queue_of(effect) for effect in changed if effect.state not in IN_DOUBT))


def _alert_if_repeating(failed: Sequence[tuple[Effect, Outcome, Team]]) -> None:
    if not failed:
        return
    recent = Attempt.objects.filter(
        effect__id__anyof=[effect.pk for effect, _, _ in failed],
        event__in=_FAILURES,
        at__gt=timezone.now() - REPEAT_WINDOW,
    )
    senders_of = defaultdict(list)
    for effect_id, kind, subject_id in recent.values_list("effect", "subject_type", "subject_id"):
        senders_of[effect_id].append((kind, subject_id))
    for effect, outcome, team in failed:
        senders = senders_of[effect.pk]
        # One sender's own retries already end in an incident.
        if len(senders) >= REPEATS and len(set(senders)) > 1:
            alerts.raise_alert(
                topic=f"repeat:{effect.pk}",
                team=team,
                title=f"The same item keeps failing: {effect}",
                body=(
                    f"It failed {len(senders)} times within an hour, in {len(set(senders))} "
                    f"separate tries at it. Last: {outcome.detail}\nMend the item, or stop what "
                    f"keeps sending it.\n{_link(effect)}"
                ),
            )


def attempts_as_evidence(effect: Effect) -> list[dict[str, str]]:
    return [
        {
            "at": attempt.at.isoformat(),
            "what": str(attempt.subject).capitalize(),
            "outcome": attempt.event,
            "detail": attempt.detail,
        }
        for attempt in effect.attempts.all()
    ]

"""The ledger of outside writes. An intent commits here before anything is sent."""

import uuid
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from orchestration.core import bulk
from orchestration.core.data import spent_keys
from orchestration.core.errors import Refused
from orchestration.core.inbox import alerts
from orchestration.core.models import Attempt, Effect, EffectState, Subject, Team
from orchestration.core.outbound.outcomes import Outcome, Verdict
from orchestration.core.prebuilt import prebuilt
from orchestration.core.queue import jobs

IN_DOUBT = (EffectState.SENDING, EffectState.UNKNOWN)
INTENT, UNDONE, REPLAYED = "intent", "undone", "replayed"
REPEATS = 3
REPEAT_WINDOW = timedelta(hours=1)
_FAILURES = (Verdict.TRANSIENT, Verdict.PERSISTENT, Verdict.UNKNOWN)


def queue_of(effect: Effect) -> str:
    return f"effect:{effect.pk}"


def blank(connection: str, key: str, sender: Subject) -> Effect:
    return Effect(connection=connection, key=key, **sender.columns)


def lock(connection: str, key: str, sender: Subject) -> Effect:
    """The effect's row, made if need be, so that rivals for one key have something to wait on."""
    Effect.objects.bulk_create([blank(connection, key, sender)], ignore_conflicts=True)
    return Effect.objects.select_for_update().get(connection=connection, key=key)


def is_known(connections: Collection[str], key: str) -> bool:
    """Whether a write to one of them has had this key, even if it has been erased since."""
    rows = Effect.objects.filter(connection__in=connections, key=key)
    erased = spent_keys.among([Effect(connection=each, key=key) for each in connections])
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


def record_intent(
    effect: Effect, *, sender: Subject, strand: str, fingerprint: str, deadline: datetime
) -> Attempt:
    intend(effect, sender=sender, strand=strand, fingerprint=fingerprint, deadline=deadline)
    return _save(effect, INTENT)


def intend(
    effect: Effect, *, sender: Subject, strand: str, fingerprint: str, deadline: datetime
) -> None:
    if effect.state == EffectState.NOT_APPLIED:
        if effect.fingerprint != fingerprint:
            effect.fingerprint, effect.idempotency_key = fingerprint, str(uuid.uuid4())
        effect.state = EffectState.SENDING
    # A resend stays unknown, so that its failure cannot be taken to settle the first send.
    effect.subject_type, effect.subject_id = sender
    effect.strand, effect.may_leave_until = strand, deadline


def record_first_intents(intended: Sequence[Effect]) -> list[Attempt | None]:
    """None for a key that has a row already. A rival that makes one meanwhile fails the insert."""
    targets, keys = {each.connection for each in intended}, [each.key for each in intended]
    taken = set(_stored_keys(targets, keys)) | spent_keys.among(intended).keys()
    new = {(each.connection, each.key): each for each in reversed(intended)}
    # In one order everywhere, so that two groups cannot each wait for the other's key.
    bulk.insert([new[name] for name in sorted(new.keys() - taken)])
    intents = [_attempt(each, INTENT) if each.pk else None for each in intended]
    bulk.insert([each for each in intents if each])
    return intents


def record_successes(answered: Sequence[tuple[Attempt, Outcome]]) -> set[int]:
    """Returns the ids of the effects that were still as their intents had left them."""
    if not answered:
        return set()
    stored = set(_locked([intent.effect_id for intent, _ in answered]))
    # The intents' own effects must stay as they are, in case this rolls back.
    settled = [(intent.effect, outcome) for intent, outcome in answered if _sent(intent) in stored]
    applied = {
        "state": EffectState.APPLIED.value,
        "may_leave_until": None,
        "changed_at": timezone.now(),
    }
    bulk.update_values(
        Effect,
        [{"id": effect.pk, "result": outcome.result, **applied} for effect, outcome in settled],
    )
    bulk.insert_values(
        Attempt,
        [_attempt_columns(effect, outcome.verdict, outcome.detail) for effect, outcome in settled],
    )
    jobs.release(*(queue_of(effect) for effect, _ in settled))
    return {effect.pk for effect, _ in settled}


@prebuilt
def _stored_keys(targets: Collection[str], keys: Collection[str]) -> QuerySet[Effect, Any]:
    stored = Effect.objects.filter(connection__anyof=targets, key__anyof=keys)
    return stored.values_list("connection", "key")


@prebuilt
def _locked(ids: Collection[int]) -> QuerySet[Effect, Any]:
    locked = Effect.objects.filter(pk__anyof=ids).order_by("pk").select_for_update()
    return locked.values_list("pk", "state", "subject_id", "strand", "idempotency_key")


def _sent(intent: Attempt) -> tuple[int, str, str, str, str]:
    """What `_locked` gives for an effect that is still as this intent left it."""
    effect = intent.effect
    return effect.pk, EffectState.SENDING, effect.subject_id, effect.strand, effect.idempotency_key


def record_outcome(
    sender: Subject, strand: str, outcome: Outcome, *, team: Team, lost: bool = False
) -> None:
    effect = lock_in_doubt(sender, strand)
    if effect is None:
        return
    if effect.state == EffectState.SENDING and not lost:
        effect.may_leave_until = None
    if outcome.ok:
        effect.state, effect.result = EffectState.APPLIED, outcome.result
    elif outcome.verdict is Verdict.UNKNOWN:
        effect.state = EffectState.UNKNOWN
    elif effect.state == EffectState.SENDING:
        effect.state = EffectState.NOT_APPLIED
        is_refusal = outcome.verdict is Verdict.PERSISTENT and not outcome.keeps_key
        if is_refusal and not key_was_in_doubt(effect):
            effect.fingerprint = ""  # under the same key, a partner would replay its refusal
    _save(effect, outcome.verdict, outcome.detail)
    if outcome.is_replayed:
        _attempt(effect, REPLAYED, "The partner has stored that failure for this key.").save()
    if not outcome.ok:
        _alert_if_repeating(effect, outcome, team)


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


def record_late(intent: Attempt, outcome: Outcome, *, team: Team) -> None:
    """Keeps an answer that a stale worker got. A success is believed, so it is never resent."""
    effect = Effect.objects.select_for_update().get(pk=intent.effect_id)
    since = effect.attempts.filter(pk__gt=intent.pk)
    same_request = effect.idempotency_key == intent.idempotency_key
    stands = outcome.ok and not since.filter(event=UNDONE).exists()
    if stands and same_request and effect.state != EffectState.APPLIED:
        effect.state, effect.result = EffectState.APPLIED, outcome.result
    _save(effect, "late", f"{outcome.verdict}: {outcome.detail}")
    if outcome.ok and since.filter(event=EffectState.NOT_APPLIED).exists():
        alerts.raise_alert(
            topic=f"contradicted:{effect.pk}",
            team=team,
            title=f"Urgent. A write may have happened twice: {effect}",
            body="It was judged not to have gone through, but a late answer says that it did. "
            f"Check the partner's records.\n{_link(effect)}",
        )


def _link(effect: Effect) -> str:
    return alerts.link(reverse("admin:core_effect_change", args=[effect.pk]))


def _attempt(effect: Effect, event: str, detail: str = "") -> Attempt:
    attempt = Attempt(**_attempt_columns(effect, event, detail))
    attempt.effect = effect
    return attempt


def _attempt_columns(effect: Effect, event: str, detail: str) -> dict[str, Any]:
    return {
        "subject_type": effect.subject_type,
        "subject_id": effect.subject_id,
        "effect_id": effect.pk,
        "at": timezone.now(),
        "event": str(event),
        "detail": detail,
        "idempotency_key": effect.idempotency_key,
    }


def _save(effect: Effect, event: str, detail: str = "") -> Attempt:
    effect.changed_at = timezone.now()
    effect.save()
    attempt = _attempt(effect, event, detail)
    attempt.save()
    if effect.state not in IN_DOUBT:
        jobs.release(queue_of(effect))
    return attempt


def _alert_if_repeating(effect: Effect, outcome: Outcome, team: Team) -> None:
    recent = effect.attempts.filter(event__in=_FAILURES, at__gt=timezone.now() - REPEAT_WINDOW)
    senders = list(recent.values_list("subject_type", "subject_id"))
    # One sender's own retries already end in an incident.
    if len(senders) >= REPEATS and len(set(senders)) > 1:
        alerts.raise_alert(
            topic=f"repeat:{effect.pk}",
            team=team,
            title=f"The same item keeps failing: {effect}",
            body=(
                f"It failed {len(senders)} times within an hour, in {len(set(senders))} separate "
                f"tries at it. Last: {outcome.detail}\nMend the item, or stop what keeps sending "
                f"it.\n{_link(effect)}"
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

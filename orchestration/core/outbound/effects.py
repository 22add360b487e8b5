"""The ledger of outside writes. An intent commits here before anything is sent."""

import uuid
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from orchestration.core.errors import Refused
from orchestration.core.inbox import alerts
from orchestration.core.models import Attempt, Effect, EffectState, Subject, Team
from orchestration.core.outbound.outcomes import Outcome, Verdict
from orchestration.core.queue import jobs

IN_DOUBT = (EffectState.SENDING, EffectState.UNKNOWN)
UNDONE = "undone"
REPEATS = 3
REPEAT_WINDOW = timedelta(hours=1)
_FAILURES = (Verdict.TRANSIENT, Verdict.PERSISTENT, Verdict.UNKNOWN)


def queue_of(effect: Effect) -> str:
    return f"effect:{effect.pk}"


def lock(connection: str, key: str, sender: Subject) -> Effect:
    """The effect's row, made if need be, so that rivals for one key have something to wait on."""
    blank = Effect(connection=connection, key=key, **sender.columns)
    Effect.objects.bulk_create([blank], ignore_conflicts=True)
    return Effect.objects.select_for_update().get(connection=connection, key=key)


def in_doubt(sender: Subject) -> QuerySet[Effect]:
    return Effect.objects.filter(state__in=IN_DOUBT, **sender.columns).order_by("pk")


def lock_in_doubt(sender: Subject, strand: str) -> Effect | None:
    """A strand has at most one write in doubt."""
    return in_doubt(sender).filter(strand=strand).select_for_update().first()


def record_intent(
    effect: Effect, *, sender: Subject, strand: str, fingerprint: str, deadline: datetime
) -> Attempt:
    if effect.state == EffectState.NOT_APPLIED:
        if effect.fingerprint != fingerprint:
            effect.fingerprint, effect.idempotency_key = fingerprint, str(uuid.uuid4())
        effect.state = EffectState.SENDING
    # A resend stays unknown, so that its failure cannot be taken to settle the first send.
    effect.subject_type, effect.subject_id = sender
    effect.strand, effect.may_leave_until = strand, deadline
    return _save(effect, "intent")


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
        if outcome.verdict is Verdict.PERSISTENT and not outcome.keeps_key:
            effect.fingerprint = ""  # under the same key, a partner would replay its refusal
    _save(effect, outcome.verdict, outcome.detail)
    if not outcome.ok:
        _alert_if_repeating(effect, outcome, team)


def conclude(sender: Subject, strand: str, *, applied: bool, how: str, result: Any = None) -> None:
    """Settles a write in doubt, on the word of a look-up or a person."""
    if effect := lock_in_doubt(sender, strand):
        effect.state = EffectState.APPLIED if applied else EffectState.NOT_APPLIED
        effect.result = result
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


def _save(effect: Effect, event: str, detail: str = "") -> Attempt:
    effect.changed_at = timezone.now()
    effect.save()
    attempt = Attempt.objects.create(
        effect=effect,
        event=event,
        detail=detail,
        idempotency_key=effect.idempotency_key,
        **effect.subject.columns,
    )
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

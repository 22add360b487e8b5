"""The places in core's own tables where an erased person may be named in passing."""

from typing import Any

from django.db.models import CharField, QuerySet, Value
from django.db.models.functions import Cast, Concat

from orchestration.core.data import erasure, payloads, request_keys, spent_keys
from orchestration.core.data.erasure import Place
from orchestration.core.models import (
    Alert,
    AuditEntry,
    Comment,
    Delivery,
    Effect,
    Event,
    EventKey,
    Hold,
    Incident,
    StoredAnswer,
)
from orchestration.core.outbound.effects import IN_DOUBT


def _rename(rows: QuerySet[Any]) -> None:
    """These keys are unique, so they cannot all become one word."""
    rows.update(key=Concat(Value("erased "), Cast("pk", CharField())))


PLACES = (
    Place(
        "outside writes",
        lambda: Effect.objects.exclude(state__in=IN_DOUBT),
        ["key", "result"],
        spent_keys.erase,
        owner=lambda effect: effect.subject,
    ),
    Place("attempts", payloads.attempts, ["detail"], owner=lambda attempt: attempt.subject),
    Place("events", Event.objects.all, ["data", "key__key"], QuerySet.delete, is_shared=True),
    Place("event keys", EventKey.objects.all, ["key"], _rename, is_shared=True),
    Place(
        "incidents",
        Incident.objects.all,
        ["cause", "evidence", "next_action", "note", "group_title", "routing_note"],
        owner=lambda incident: incident.subject,
    ),
    Place("comments", Comment.objects.all, ["text"], owner=lambda each: each.incident.subject),
    Place("alerts", Alert.objects.all, ["title", "body", "error"]),
    Place("pauses", Hold.objects.all, ["reason"]),
    Place("API replays", StoredAnswer.objects.all, ["body"], erasure.forget_answers),
    Place("idempotency keys", StoredAnswer.objects.all, ["key"], request_keys.erase),
    Place("webhook answers", Delivery.objects.all, ["answer"]),
    Place("webhook ids", Delivery.objects.all, ["key"], request_keys.erase),
    Place(
        "audit entries",
        AuditEntry.objects.all,
        ["subject_id", "before", "after", "reason"],
        is_kept=True,
    ),
)

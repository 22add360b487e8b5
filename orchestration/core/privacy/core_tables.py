"""The retention rules for core's own tables, and where those may name an erased person."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import CharField, Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Cast, Concat
from django.utils import timezone
from django_q.models import Task
from knox.models import AuthToken

from orchestration.core import erased_keys
from orchestration.core.files import store
from orchestration.core.inbox import tasks
from orchestration.core.models import (
    Alert,
    AlertStatus,
    AuditEntry,
    CacheEntry,
    Comment,
    Delivery,
    Effect,
    Event,
    EventKey,
    FileUse,
    Hold,
    Incident,
    Operation,
    OperationItem,
    StoredAnswer,
    StoredFile,
    Vote,
)
from orchestration.core.outbound.ledger import IN_DOUBT
from orchestration.core.privacy import erasure, payloads
from orchestration.core.privacy.erasure import Place
from orchestration.core.privacy.retention import Rule


def _rename(rows: QuerySet[Any]) -> None:
    """These keys are unique, so they cannot all become one word."""
    rows.update(key=Concat(Value("erased "), Cast("pk", CharField())))


def _unused_files(before: datetime) -> QuerySet[StoredFile]:
    """Uploads that no run took, and what a crash left half written or half deleted."""
    unused = Q(created_at__lt=before) & ~Exists(FileUse.objects.filter(file=OuterRef("pk")))
    abandoned = Q(is_kept=False, created_at__lt=timezone.now() - timedelta(days=1))
    return StoredFile.objects.filter(unused | abandoned)


def _discard_files(ids: Sequence[str]) -> None:
    store.discard(StoredFile.objects.filter(pk__in=ids))


PLACES = (
    Place("bulk operations", Operation.objects.all, ["title", "options"]),
    Place("bulk operations' items", OperationItem.objects.all, ["input", "detail"]),
    Place(
        "outside writes",
        lambda: Effect.objects.exclude(state__in=IN_DOUBT),
        ["key", "result"],
        erased_keys.erase_effect_keys,
        owner=lambda effect: effect.subject,
    ),
    Place("attempts", payloads.attempts, ["detail"], owner=lambda attempt: attempt.subject),
    Place("events", Event.objects.all, ["data", "key__key"], QuerySet.delete, is_shared=True),
    Place("event keys", EventKey.objects.all, ["key"], _rename, is_shared=True),
    Place(
        "incidents",
        Incident.objects.all,
        ["cause", "evidence", "next_action", "note", "group_title", "routing_note", "form"],
        owner=lambda incident: incident.subject,
    ),
    Place("comments", Comment.objects.all, ["text"], owner=lambda each: each.incident.subject),
    Place("votes", Vote.objects.all, ["values", "note"], owner=lambda each: each.incident.subject),
    Place("alerts", Alert.objects.all, ["title", "body", "error"]),
    Place("files' names", store.kept, ["name"], store.discard),
    Place("pauses", Hold.objects.all, ["reason"]),
    Place("API replays", StoredAnswer.objects.all, ["body"], erasure.forget_answers),
    Place("idempotency keys", StoredAnswer.objects.all, ["key"], erased_keys.erase_request_keys),
    Place("webhook answers", Delivery.objects.all, ["answer"]),
    Place("webhook ids", Delivery.objects.all, ["key"], erased_keys.erase_request_keys),
    Place(
        "audit entries",
        AuditEntry.objects.all,
        ["subject_id", "before", "after", "reason"],
        is_kept=True,
    ),
)


RETENTION_RULES = (
    Rule(
        name="bulk operations",
        old=lambda before: Operation.objects.filter(finished_at__lt=before),
        order="finished_at",
    ),
    Rule(
        name="alerts",  # those of an incident go with its work
        old=lambda before: Alert.objects.filter(incident=None, raised_at__lt=before).exclude(
            status=AlertStatus.PENDING
        ),
        order="id",
    ),
    Rule(
        name="tasks",
        old=lambda before: tasks.every().filter(resolved_at__lt=before).exclude(group_title=""),
        order="id",
        prune=lambda ids: payloads.empty(payloads.of("task", ids), payloads.PRUNED),
    ),
    Rule(name="files", old=_unused_files, order="created_at", prune=_discard_files),
    Rule(
        name="api_replays",
        old=lambda before: StoredAnswer.objects.filter(stored_at__lt=before),
        order="stored_at",
    ),
    Rule(
        name="sessions",
        old=lambda before: Session.objects.filter(expire_date__lt=timezone.now()),
        order="expire_date",
    ),
    Rule(
        name="counts of login codes",
        old=lambda before: CacheEntry.objects.filter(expires__lt=timezone.now()),
        order="expires",
    ),
    Rule(
        name="tokens",
        old=lambda before: AuthToken.objects.filter(expiry__lt=timezone.now()),
        order="expiry",
    ),
    Rule(
        name="background_tasks",
        old=lambda before: Task.objects.filter(stopped__lt=before),
        order="stopped",
    ),
)

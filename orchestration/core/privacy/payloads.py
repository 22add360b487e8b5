"""Clears the files of some work, and the text of its incidents and write attempts."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db.models import CharField, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Cast

from orchestration.core.files import store
from orchestration.core.models import Alert, Attempt, Comment, Effect, Incident, Job, Vote
from orchestration.core.outbound.ledger import IN_DOUBT

PRUNED = "Its data was pruned, because it is older than the retention period."
ERASED = "Its data was erased, at the request of a person whom it named."


def in_use(subject_type: str, since: datetime, id_field: str = "pk") -> Q:
    """Of the outer query's rows: it has a job, a write in doubt, or an incident of late."""
    its = Q(subject_type=subject_type, subject_id=Cast(OuterRef(id_field), CharField()))
    return (
        Q(Exists(Incident.objects.filter(its, Q(resolved_at=None) | Q(resolved_at__gte=since))))
        | Q(Exists(Job.objects.filter(its)))
        | Q(Exists(Effect.objects.filter(its, state__in=IN_DOUBT)))
    )


def of(subject_type: str, ids: Collection[Any]) -> Q:
    return Q(subject_type=subject_type, subject_id__anyof=[str(each) for each in ids])


def attempts() -> QuerySet[Attempt]:
    """Past their append-only manager: what happened stays, and only the partner's words go."""
    return Attempt._base_manager.all()


def empty(subjects: Q, notice: str) -> None:
    """Effects' keys and results are left to the caller, who knows what may still ask for them."""
    store.release(subjects)
    resolved = Incident.objects.filter(subjects).exclude(resolved_at=None)
    Comment.objects.filter(incident__in=resolved).delete()
    Alert.objects.filter(incident__in=resolved).update(body=notice)
    Vote.objects.filter(incident__in=resolved).update(values={}, note="")
    resolved.update(cause=notice, evidence={}, form=None, note="", group_title="")
    attempts().filter(effect__in=Effect.objects.filter(subjects)).exclude(detail="").update(
        detail=""
    )

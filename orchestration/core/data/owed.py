"""Remembers the work that an erasure has found and not yet erased.

What led to that work may be erased first, and a repeat would then not find it.
"""

from collections.abc import Collection

from orchestration.core.data import hashes
from orchestration.core.models import OwedErasure, Subject

PURPOSE = "unfinished erasures"


def record(handles: Collection[str], subject: Subject, *, is_theirs: bool) -> None:
    hasher = hashes.created(PURPOSE)
    rows = [
        OwedErasure(handle_hash=hasher(each), is_theirs=is_theirs, **subject.columns)
        for each in handles
    ]
    OwedErasure.objects.bulk_create(rows, ignore_conflicts=True)


def to(handles: Collection[str], subject_type: str) -> dict[str, bool]:
    """By the id of each subject, whether it is theirs or only names them."""
    if not (hasher := hashes.existing(PURPOSE)):
        return {}
    rows = OwedErasure.objects.filter(
        handle_hash__in=[hasher(each) for each in handles], subject_type=subject_type
    )
    return dict(rows.order_by("pk").values_list("subject_id", "is_theirs"))


def settle(subject: Subject) -> None:
    OwedErasure.objects.filter(**subject.columns).delete()

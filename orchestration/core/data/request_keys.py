"""Erases idempotency keys and webhook ids, and still recognises a request that repeats one."""

from typing import Any, TypeVar

from django.db.models import QuerySet

from orchestration.core.data import hashes
from orchestration.core.models import Delivery, StoredAnswer

PURPOSE = "request keys"
LONGEST = 255

Row = TypeVar("Row", StoredAnswer, Delivery)


def erase(rows: QuerySet[Row]) -> None:
    hasher = hashes.created(PURPOSE)
    for pk, key in rows.values_list("pk", "key"):
        rows.filter(pk=pk).update(key=hashes.PREFIX + hasher(key))


def claim(model: type[Row], key: str, defaults: dict[str, Any], **scope: Any) -> tuple[Row, bool]:
    """The key's row, and whether it is new. A rival waits on the unique index until the commit."""
    row, first = model.objects.get_or_create(key=key, defaults=defaults, **scope)
    # Only after the insert, which waits for an erasure that is renaming the earlier row.
    if first and (hasher := hashes.existing(PURPOSE)):
        erased = model.objects.filter(key=hashes.PREFIX + hasher(key), **scope)
        if earlier := erased.first():
            row.delete()
            return earlier, False
    return row, first

"""Carries the ledger of a replaced database over a restore, so that its writes are not repeated."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from django.db import DatabaseError, transaction
from django.utils import timezone

from orchestration.core import actions, erased_keys
from orchestration.core.db import bulk
from orchestration.core.models import Attempt, Effect, EffectState, HashKey
from orchestration.core.outbound import carried_writes, ledger
from workflows.models import UNDO, Strand

_AT_ONCE = 200
_SETTLING = ["state", "fingerprint", "idempotency_key", "result", "may_leave_until", "changed_at"]
_SENDER = ["subject_type", "subject_id", "strand"]


@dataclass(frozen=True)
class _Write:
    columns: dict[str, Any]
    attempts: list[dict[str, Any]]
    undoes: ledger.Name | None

    @property
    def name(self) -> ledger.Name:
        return self.columns["connection"], self.columns["key"]


class LaterWrites:
    """Holds them on disk while the database is emptied."""

    def __init__(self, taken_at: datetime) -> None:
        # A write is dated before it commits, and by another machine's clock.
        self._since = taken_at - timedelta(minutes=5)
        self._hash_keys: list[Any] = []
        self.is_whole = False  # whether the old ledger could be read to its end

    def __enter__(self) -> Self:
        self._spool = tempfile.TemporaryFile()
        return self

    def __exit__(self, *exception: object) -> None:
        self._spool.close()

    def note(self) -> None:
        # The restore itself takes back what these did.
        own = [
            action.name for action in actions.every() if action.in_transaction or action.is_local
        ]
        later = Effect.objects.filter(changed_at__gte=self._since).exclude(connection__in=own)
        with suppress(DatabaseError), transaction.atomic():  # it may be empty, or broken
            last = 0
            while rows := list(later.filter(pk__gt=last).order_by("pk").values()[:_AT_ONCE]):
                last = rows[-1]["id"]
                pickle.dump(_with_details(rows), self._spool)
            hashing = HashKey.objects.filter(purpose=erased_keys.EFFECT_KEYS)
            self._hash_keys = list(hashing.values("purpose", "sealed_key"))
            self.is_whole = True

    def carry_over(self) -> int:
        """Into the restored ledger. Returns how many."""
        for row in self._hash_keys:  # so that a key which was erased since is still recognised
            HashKey.objects.get_or_create(purpose=row["purpose"], defaults=row)
        # An undo and its write that were both made since cancel out. Were the undo carried alone,
        # the write could be made again and then never be undone.
        undone = {each.undoes for some in self._noted() for each in some if each.undoes}
        standing = {name for name in undone if _is_in_ledger(name)}
        standing |= {w.name for some in self._noted() for w in some if _stands(w)} & undone
        return sum(
            _carry([each for each in some if each.undoes is None or each.undoes in standing])
            for some in self._noted()
        )

    def listed(self) -> Iterator[str]:
        carried = Effect.objects.filter(attempts__event=ledger.CARRIED, changed_at__gte=self._since)
        for each in carried.distinct().defer("result").order_by("pk").iterator():
            yield (
                f"{each.subject}: {each.key!r} on {each.connection}, at "
                f"{each.changed_at:%Y-%m-%d %H:%M:%S}, {each.state}, "
                f"Idempotency-Key {each.idempotency_key}"
            )

    def _noted(self) -> Iterator[list[_Write]]:
        self._spool.seek(0)
        with suppress(EOFError):
            while True:
                yield pickle.load(self._spool)


def _with_details(rows: Sequence[Any]) -> list[_Write]:
    attempts: dict[int, list[dict[str, Any]]] = {row["id"]: [] for row in rows}
    for attempt in Attempt.objects.filter(effect__id__anyof=attempts).values():
        attempts[attempt["effect_id"]].append({n: v for n, v in attempt.items() if n != "id"})
    strands = [int(row["strand"]) for row in rows if row["subject_type"] == "run" and row["strand"]]
    undos = Strand.objects.filter(pk__anyof=strands, fan=UNDO).values_list("pk", "output")
    undoes = {str(pk): (write[0], write[1]) for pk, write in undos if write}
    return [_Write(row, attempts[row.pop("id")], undoes.get(row["strand"])) for row in rows]


def _stands(write: _Write) -> bool:
    return bool(write.columns["state"] != EffectState.NOT_APPLIED)


def _is_in_ledger(name: ledger.Name) -> bool:
    rows = Effect.objects.filter(connection=name[0], key=name[1])
    return rows.exclude(state=EffectState.NOT_APPLIED).exists()


def _carry(writes: Sequence[_Write]) -> int:
    found = Effect.objects.filter(
        connection__in={each.name[0] for each in writes}, key__anyof=[w.name[1] for w in writes]
    )
    restored = {(each.connection, each.key): each for each in found}
    carried, ownerless = [], []
    for write in (each for each in writes if _is_news(each, restored.get(each.name))):
        effect, old = Effect(**write.columns), restored.get(write.name)
        if old and old.state in ledger.IN_DOUBT:
            # Its restored sender knows that it sent it, and will settle it.
            effect.subject_type, effect.subject_id, effect.strand = *old.subject, old.strand
        elif effect.state in ledger.IN_DOUBT or (_stands(write) and _may_be_local(effect)):
            ownerless.append(effect)
        effect.pk = old.pk if old else None
        carried.append((effect, [a for a in write.attempts if not old or a["at"] > old.changed_at]))
    bulk.update([effect for effect, _ in carried if effect.pk], _SETTLING + _SENDER)
    bulk.insert([effect for effect, _ in carried if not effect.pk])
    history = [
        attempt | {"effect_id": effect.pk}
        for effect, attempts in carried
        for attempt in (*attempts, _carried_entry(effect))
    ]
    bulk.insert_values(Attempt, history)
    for effect in ownerless:
        carried_writes.put_to_a_person(effect)
    return len(carried)


def _may_be_local(effect: Effect) -> bool:
    """An app's action with no connection may have changed the database that is now replaced."""
    return effect.connection in actions.registered()


def _is_news(write: _Write, restored: Effect | None) -> bool:
    if restored is None:
        return _stands(write)
    was_undone = restored.state == EffectState.APPLIED
    is_other = any(write.columns[n] != getattr(restored, n) for n in ("state", "idempotency_key"))
    is_later = write.columns["changed_at"] >= restored.changed_at
    return is_other and is_later and (_stands(write) or was_undone)


def _carried_entry(effect: Effect) -> dict[str, Any]:
    return effect.subject.columns | {
        "at": timezone.now(),
        "event": ledger.CARRIED,
        "detail": "Carried over from the database that a restore replaced.",
        "idempotency_key": effect.idempotency_key,
    }

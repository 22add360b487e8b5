"""Replaces erased keys with keyed hashes, so that a repeated request is still recognised."""

import hmac
import secrets
from collections.abc import Callable, Collection, Iterable, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from django.db.models import QuerySet

from orchestration.core.crypto import encryption, keys
from orchestration.core.db import bulk
from orchestration.core.models import Delivery, Effect, EffectState, HashKey, StoredAnswer

PREFIX = "erased "  # before a hash that stands in a column of keys
LOST = (
    "The key that recognises erased data cannot be decrypted with this machine's keys. Put back "
    "the keys.json that it was saved with. If that is lost, run `keys discard`."
)

Hasher = Callable[[str], str]
REQUEST_KEYS = "request keys"
LONGEST_REQUEST_KEY = 255
Row = TypeVar("Row", StoredAnswer, Delivery)
EFFECT_KEYS = "effect keys"


def existing(purpose: str) -> Hasher | None:
    """None if nothing was ever hashed for this purpose."""
    stored = bulk.select(HashKey, "SELECT {columns} FROM core_hashkey WHERE purpose = %s", purpose)
    return _hasher(stored[0]) if stored else None


def created(purpose: str) -> Hasher:
    fresh = {"sealed_key": lambda: encryption.seal(secrets.token_hex(32))}
    return _hasher(HashKey.objects.get_or_create(purpose=purpose, defaults=fresh)[0])


def lost() -> list[HashKey]:
    """Those that this process's keys do not open."""
    ours = keys.in_effect()[keys.ENCRYPTION]
    found = (each for each in encryption.stored() if not encryption.opens(each, ours))
    return [each.row for each in found if isinstance(each.row, HashKey)]


def _hasher(stored: HashKey) -> Hasher:
    key = encryption.unseal(stored.sealed_key, advice=LOST).encode()
    return lambda text: hmac.new(key, text.encode(), "sha256").hexdigest()


def erase_request_keys(rows: QuerySet[Row]) -> None:
    hasher = created(REQUEST_KEYS)
    for pk, key in rows.values_list("pk", "key"):
        rows.filter(pk=pk).update(key=PREFIX + hasher(key))


def claim_request_key(
    model: type[Row], key: str, defaults: dict[str, Any], **scope: Any
) -> tuple[Row, bool]:
    """`claim_request_keys`, for one."""
    return claim_request_keys([model(key=key, **defaults, **scope)])[0]


def claim_request_keys(rows: Sequence[Row]) -> list[tuple[Row, bool]]:
    """For each unsaved row, the row that has its key, and whether that is itself.

    A rival waits on the unique index until the commit.
    """
    if not rows:
        return []
    unique = ("user_id" if isinstance(rows[0], StoredAnswer) else "endpoint", "key")
    name_of = attrgetter(*unique)
    firsts = {name_of(row): row for row in reversed(rows)}
    # In one order everywhere, or two rivals could each wait for the other.
    bulk.insert_absent([firsts[name] for name in sorted(firsts)], unique)
    # Only after the insert, which waits for an erasure that is renaming the earlier row.
    hasher, earlier = existing(REQUEST_KEYS), {}
    for (scope, key), row in firsts.items():
        if not row.pk:
            earlier[scope, key] = scope, key
        elif hasher:
            earlier[scope, PREFIX + hasher(key)] = scope, key
    if earlier:
        among = {f"{unique[0]}__in": {scope for scope, _ in earlier}}
        for found in type(rows[0]).objects.filter(key__anyof=[k for _, k in earlier], **among):
            if name := earlier.get(name_of(found)):
                if firsts[name].pk:
                    firsts[name].delete()
                firsts[name] = found
    # One that was in the way can have been erased or pruned since.
    if gone := [name for name, row in firsts.items() if not row.pk]:
        again = claim_request_keys([firsts[name] for name in gone])
        firsts |= {name: row for name, (row, _) in zip(gone, again, strict=True)}
    return [(firsts[name_of(row)], firsts[name_of(row)] is row) for row in rows]


def erase_effect_keys(effects: Iterable[Effect], *, can_recur: bool = True) -> None:
    """For locked effects that are settled. A key that cannot recur need not be recognised."""
    for effect in effects:
        if effect.key.startswith(PREFIX):
            continue
        key = f"{PREFIX}{effect.pk}"
        if can_recur and effect.state == EffectState.APPLIED:
            hashed = PREFIX + created(EFFECT_KEYS)(effect.key)
            if not Effect.objects.filter(connection=effect.connection, key=hashed).exists():
                key = hashed
        effect.key, effect.result, effect.fingerprint = key, None, ""
        effect.save(update_fields=["key", "result", "fingerprint"])


def erased_effects(wanted: Collection[Effect]) -> dict[tuple[str, str], Effect]:
    """By connection and key, the erased writes that had the keys of these."""
    if not (wanted and (hasher := existing(EFFECT_KEYS))):
        return {}
    plain = {PREFIX + hasher(each.key): each.key for each in wanted}
    targets = {each.connection for each in wanted}
    found = Effect.objects.filter(connection__in=targets, key__anyof=plain)
    return {(each.connection, plain[each.key]): each for each in found}

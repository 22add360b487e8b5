"""Replaces erased keys with keyed hashes, so that a repeated request is still recognised."""

import hmac
import secrets
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from django.db.models import QuerySet

from orchestration.core.crypto import encryption, keys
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
    stored = HashKey.objects.filter(purpose=purpose).first()
    return _hasher(stored) if stored else None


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
    """The key's row, and whether it is new. A rival waits on the unique index until the commit."""
    row, first = model.objects.get_or_create(key=key, defaults=defaults, **scope)
    # Only after the insert, which waits for an erasure that is renaming the earlier row.
    if first and (hasher := existing(REQUEST_KEYS)):
        erased = model.objects.filter(key=PREFIX + hasher(key), **scope)
        if earlier := erased.first():
            row.delete()
            return earlier, False
    return row, first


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

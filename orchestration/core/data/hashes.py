"""Keyed hashes, which recognise an erased value if it comes again but cannot give it back."""

import hmac
import secrets
from collections.abc import Callable

from orchestration.core import keys, sealing
from orchestration.core.models import HashKey

PREFIX = "erased "  # before a hash that stands in a column of keys
LOST = (
    "The key that recognises erased data cannot be decrypted with this machine's keys. Put back "
    "the keys.json that it was saved with. If that is lost, run `keys discard`."
)

Hasher = Callable[[str], str]


def existing(purpose: str) -> Hasher | None:
    """None if nothing was ever hashed for this purpose."""
    stored = HashKey.objects.filter(purpose=purpose).first()
    return _hasher(stored) if stored else None


def created(purpose: str) -> Hasher:
    fresh = {"sealed_key": lambda: sealing.seal(secrets.token_hex(32))}
    return _hasher(HashKey.objects.get_or_create(purpose=purpose, defaults=fresh)[0])


def lost() -> list[HashKey]:
    """Those that this process's keys do not open."""
    ours = keys.in_effect()[keys.ENCRYPTION]
    found = (each for each in sealing.stored() if not sealing.opens(each, ours))
    return [each.row for each in found if isinstance(each.row, HashKey)]


def _hasher(stored: HashKey) -> Hasher:
    key = sealing.unseal(stored.sealed_key, advice=LOST).encode()
    return lambda text: hmac.new(key, text.encode(), "sha256").hexdigest()

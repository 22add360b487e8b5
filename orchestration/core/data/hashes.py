"""Keyed hashes, which recognise an erased value if it comes again but cannot give it back."""

import hmac
import secrets
from collections.abc import Callable

from orchestration.core import sealing
from orchestration.core.models import HashKey

Hasher = Callable[[str], str]


def existing(purpose: str) -> Hasher | None:
    """None if nothing was ever hashed for this purpose."""
    stored = HashKey.objects.filter(purpose=purpose).first()
    return _hasher(stored) if stored else None


def created(purpose: str) -> Hasher:
    fresh = {"sealed_key": lambda: sealing.seal(secrets.token_hex(32))}
    return _hasher(HashKey.objects.get_or_create(purpose=purpose, defaults=fresh)[0])


def _hasher(stored: HashKey) -> Hasher:
    key = sealing.unseal(stored.sealed_key).encode()
    return lambda text: hmac.new(key, text.encode(), "sha256").hexdigest()

"""The encryption and signing keys of this process. The first of each is used; all are accepted."""

import hashlib

from django.conf import settings

ENCRYPTION, SECRET = "encryption", "secret"

Ring = dict[str, list[str]]  # by kind


def in_effect() -> Ring:
    return {
        ENCRYPTION: list(settings.OPSCONSOLE_ENCRYPTION_KEYS),
        SECRET: [str(key) for key in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)],
    }


def id_of(key: str) -> str:
    """Names a key without giving it away."""
    return hashlib.sha256(f"opsconsole key {key}".encode()).hexdigest()[:8]


def ids_of(ring: Ring) -> Ring:
    return {kind: [id_of(key) for key in its_keys] for kind, its_keys in ring.items()}

"""Encrypts secrets at rest. The first key encrypts, and any of the keys decrypts.

A sealed value lives in a model field named `sealed_*`, which is how it is found again.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.db.models import Model

from orchestration.core.crypto import redaction
from orchestration.core.errors import Refused

_WRONG_KEY = (
    "A saved secret cannot be decrypted with this machine's keys. Give every machine the "
    "same keys.json, or enter the secret again."
)


class Sealed(NamedTuple):
    row: Model
    field: str
    value: str

    def __str__(self) -> str:
        return f"{str(self.row._meta.verbose_name).capitalize()} “{self.row}”"


def _cipher(keys: Sequence[str]) -> MultiFernet:
    try:
        return MultiFernet([Fernet(key) for key in keys])
    except ValueError as error:
        raise Refused(
            "bad_key", "OPSCONSOLE_ENCRYPTION_KEYS must list Fernet keys (32 bytes, base64)."
        ) from error


def seal(secret: str) -> str:
    return _cipher(settings.OPSCONSOLE_ENCRYPTION_KEYS).encrypt(secret.encode()).decode()


def unseal(sealed: str, *, advice: str = _WRONG_KEY) -> str:
    try:
        secret = _cipher(settings.OPSCONSOLE_ENCRYPTION_KEYS).decrypt(sealed).decode()
    except InvalidToken as error:
        raise Refused("wrong_key", advice) from error
    return redaction.remember(secret)


def stored() -> Iterator[Sealed]:
    """Every sealed value of every installed app."""
    for model in apps.get_models():
        for field in model._meta.local_concrete_fields:
            if field.name.startswith("sealed_"):
                for row in model._base_manager.exclude(**{field.name: ""}).order_by("pk"):
                    if value := getattr(row, field.name):
                        yield Sealed(row, field.name, value)


def opens(sealed: Sealed, keys: Sequence[str]) -> bool:
    try:
        _cipher(keys).decrypt(sealed.value)
    except InvalidToken:
        return False
    return True


def unreadable(keys: Sequence[str]) -> list[str]:
    return [str(sealed) for sealed in stored() if not opens(sealed, keys)]


def reseal(keys: Sequence[str]) -> int:
    """Moves to the first of `keys` whatever one of the others opens. Returns how many."""
    moved = 0
    for sealed in stored():
        if opens(sealed, keys) and not opens(sealed, keys[:1]):
            # Only if it is unchanged, so that a secret entered meanwhile is not put back.
            same = type(sealed.row)._base_manager.filter(
                pk=sealed.row.pk, **{sealed.field: sealed.value}
            )
            moved += same.update(**{sealed.field: _cipher(keys).rotate(sealed.value).decode()})
    return moved

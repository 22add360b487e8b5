"""Encrypts secrets at rest. The first key seals; any of them opens."""

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from orchestration.core.errors import Refused


def _keys() -> MultiFernet:
    try:
        return MultiFernet([Fernet(key) for key in settings.OPSCONSOLE_ENCRYPTION_KEYS])
    except ValueError as error:
        raise Refused(
            "bad_key", "OPSCONSOLE_ENCRYPTION_KEYS must list Fernet keys (32 bytes, base64)."
        ) from error


def seal(secret: str) -> str:
    return _keys().encrypt(secret.encode()).decode()


def unseal(sealed: str) -> str:
    try:
        return _keys().decrypt(sealed).decode()
    except InvalidToken as error:
        raise Refused(
            "wrong_key",
            "A saved secret cannot be decrypted with this machine's keys. Give every machine the "
            "same keys.json, or enter the secret again.",
        ) from error

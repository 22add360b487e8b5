"""Signs requests for a connection, and keeps its secrets out of what comes back."""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote_plus

from orchestration.core.crypto import encryption
from orchestration.core.models import AuthKind, Connection
from orchestration.core.outbound import oauth
from orchestration.core.util import exact_json
from orchestration.core.util.values import make_storable

# Replacing anything shorter would mangle ordinary data.
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class Credentials:
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    stale_token: str = field(default="", repr=False)  # one to replace if it is refused
    query: tuple[str, str] | None = field(default=None, repr=False)  # a parameter and its value

    def redact_body(self, text: str) -> str:
        """JSON is read first, because an escape would hide a secret from a search of the text."""
        if self.secrets and "\\" in text:
            with suppress(ValueError, RecursionError):
                return exact_json.dumps(self.redact(make_storable(exact_json.loads(text))[0]))
        return str(self.redact(text))

    def redact(self, value: Any) -> Any:
        if isinstance(value, str):
            for secret in self.secrets:
                if len(secret) >= _SHORTEST_SECRET:
                    for spelling in (secret, quote_plus(secret), secret.replace("/", r"\/")):
                        value = value.replace(spelling, "[secret]")
        elif isinstance(value, dict) and self.secrets:
            return {self.redact(key): self.redact(item) for key, item in value.items()}
        elif isinstance(value, list) and self.secrets:
            return [self.redact(item) for item in value]
        return value


def secret_of(connection: Connection) -> str:
    has_one = connection.auth != AuthKind.NONE and connection.sealed_secret
    return encryption.unseal(connection.sealed_secret) if has_one else ""


def credentials_for(connection: Connection, deadline: float, refused: str = "") -> Credentials:
    """`refused` is an OAuth token that has just had a 401."""
    if connection.auth == AuthKind.NONE:
        return Credentials()
    secret = secret_of(connection)
    if connection.auth == AuthKind.HEADER:
        return Credentials({connection.header: secret}, (secret,))
    if connection.auth == AuthKind.QUERY:
        return Credentials(secrets=(secret,), query=(connection.header, secret))
    if connection.auth == AuthKind.BASIC:
        pair = b64encode(f"{connection.username}:{secret}".encode()).decode()
        return Credentials({"Authorization": f"Basic {pair}"}, (pair, secret))
    if connection.auth == AuthKind.BEARER:
        return Credentials({"Authorization": f"Bearer {secret}"}, (secret,))
    token, is_old = oauth.access_token(connection, deadline, refused)
    return Credentials({"Authorization": f"Bearer {token}"}, (token, secret), token * is_old)

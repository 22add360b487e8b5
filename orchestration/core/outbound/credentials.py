"""Signs requests for a connection, and keeps its secrets out of what comes back."""

import json
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from urllib.parse import quote_plus, urlencode

import httpx2
from django.utils import timezone

from orchestration.core.crypto import encryption
from orchestration.core.models import AuthKind, Connection
from orchestration.core.outbound.classifier import pause_asked_for
from orchestration.core.outbound.http import transport
from orchestration.core.outcomes import Blame, Outcome, Verdict
from orchestration.core.util import exact_json
from orchestration.core.util.values import make_storable

# Replacing anything shorter would mangle ordinary data.
_SHORTEST_SECRET = 6
_RENEW_EARLY_SECONDS = 30

_tokens: dict[tuple[str, ...], tuple[str, float]] = {}


class NoToken(Exception):
    def __init__(self, verdict: Verdict, detail: str, pause: timedelta | None = None) -> None:
        self.outcome = Outcome(
            verdict, f"No OAuth token: {detail}", retry_after=pause, blame=Blame.SERVICE
        )


@dataclass(frozen=True)
class Credentials:
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    may_be_stale: bool = False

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


def credentials_for(connection: Connection, deadline: float, *, fresh: bool = False) -> Credentials:
    if connection.auth == AuthKind.NONE:
        return Credentials()
    secret = encryption.unseal(connection.sealed_secret)
    if connection.auth == AuthKind.HEADER:
        return Credentials({connection.header: secret}, (secret,))
    if connection.auth == AuthKind.BASIC:
        pair = _basic(connection.username, secret)
        return Credentials({"Authorization": f"Basic {pair}"}, (pair, secret))
    if connection.auth == AuthKind.BEARER:
        return Credentials({"Authorization": f"Bearer {secret}"}, (secret,))

    key = (connection.token_url, connection.username, connection.scope, connection.sealed_secret)
    cached = not fresh and key in _tokens and time.monotonic() < _tokens[key][1]
    if not cached:
        _tokens[key] = _fetch_token(connection, secret, deadline)
    token = _tokens[key][0]
    return Credentials({"Authorization": f"Bearer {token}"}, (token, secret), may_be_stale=cached)


def _basic(name: str, password: str) -> str:
    return b64encode(f"{name}:{password}".encode()).decode()


def _fetch_token(connection: Connection, secret: str, deadline: float) -> tuple[str, float]:
    form = {"grant_type": "client_credentials"}
    if connection.scope:
        form["scope"] = connection.scope
    # RFC 6749, section 2.3.1: both halves are form-encoded first.
    pair = _basic(quote_plus(connection.username), quote_plus(secret))
    headers = {
        "Authorization": f"Basic {pair}",
        "Accept": "application/json",
        **transport.ACCEPT_ENCODING,
    }
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    content = urlencode(form).encode()
    request = transport.Request("POST", httpx2.URL(connection.token_url), headers, content)
    try:
        answer = transport.exchange(
            request, allow_private=connection.allow_private, deadline=deadline
        )
    except transport.NoAnswer as failure:
        raise NoToken(Verdict.TRANSIENT, failure.detail) from failure
    if answer.status != 200:
        pause = pause_asked_for(answer.status, answer.headers, answer.text, timezone.now())
        passing = answer.status in (408, 429) or answer.status >= 500 or pause is not None
        verdict = Verdict.TRANSIENT if passing else Verdict.PERSISTENT
        raise NoToken(verdict, f"the token URL answered HTTP {answer.status}", pause)
    try:
        grant = json.loads(answer.text)
        token, lifetime = str(grant["access_token"]), float(grant.get("expires_in") or 300)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise NoToken(Verdict.PERSISTENT, "the token URL's answer holds none") from error
    if not (token.isascii() and token.isprintable()):
        raise NoToken(Verdict.PERSISTENT, "the token cannot be sent in a header")
    return token, time.monotonic() + lifetime - _RENEW_EARLY_SECONDS

"""Gets OAuth access tokens with Authlib, which sends through our own transport.

A refresh token may work only once. So one worker at a time uses it, and stores its successor
before anything else is done.
"""

import logging
import math
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import httpx2
from django.db import DatabaseError, InterfaceError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from orchestration.core.crypto import encryption, redaction
from orchestration.core.db import sessions
from orchestration.core.errors import Unavailable
from orchestration.core.models import AuthKind, Connection, OAuthGrant
from orchestration.core.outbound.classifier import pause_asked_for
from orchestration.core.outbound.http import transport
from orchestration.core.outbound.http.routes import Route
from orchestration.core.outcomes import Blame, Outcome, Verdict

logger = logging.getLogger(__name__)

RENEW_EARLY = timedelta(seconds=30)
RENEWAL_SECONDS = 30  # for the request, and as long again to store its answer
# A client's own token is cheap to replace. A grant's is kept until the service refuses it.
_UNSTATED_SECONDS = 300
_LONGEST_SECONDS = 10 * 365 * 86400
_LOOK_SECONDS = 0.1
# The codes of RFC 6749. Anything else in `error` could echo a secret.
_ERRORS = {
    *("invalid_request", "invalid_client", "invalid_grant", "invalid_scope"),
    *("unauthorized_client", "unsupported_grant_type"),
}


class NoToken(Exception):
    def __init__(self, verdict: Verdict, detail: str, pause: timedelta | None = None) -> None:
        self.outcome = Outcome(
            verdict, f"No OAuth token: {detail}", retry_after=pause, blame=Blame.SERVICE
        )


class Tokens(NamedTuple):
    access: str
    expires_at: datetime | None
    refresh: str = ""

    def is_good(self, refused: str) -> bool:
        is_live = self.expires_at is None or timezone.now() < self.expires_at
        return is_live and self.access not in ("", refused)


_known: dict[tuple[Any, ...], Tokens] = {}


def access_token(connection: Connection, deadline: float, refused: str = "") -> tuple[str, bool]:
    """With whether it was had before, and so may be stale. `refused` is one that got a 401."""
    key = (
        *(connection.token_url, connection.username, connection.scope, connection.sealed_secret),
        *(str(connection.token_fields), connection.name, connection.connected_at),
    )
    if (known := _known.get(key)) and known.is_good(refused):
        return known.access, True
    if connection.auth == AuthKind.OAUTH_CODE:
        _known[key], is_old = _from_grant(connection, deadline, refused)
    else:
        _known[key], is_old = _as_client(connection, deadline), False
    return _known[key].access, is_old


def library_client(connection: Connection, deadline: float, **options: Any) -> Any:
    from authlib.integrations.httpx_client import OAuth2Client

    def forward(sent: httpx2.Request) -> httpx2.Response:
        names = ("Authorization", "Accept", "Content-Type")
        headers = {name: sent.headers[name] for name in names if name in sent.headers}
        headers |= {"User-Agent": "opsconsole", **transport.ACCEPT_ENCODING}
        answer = transport.exchange(
            transport.Request("POST", sent.url, headers, sent.read()),
            allow_private=connection.allow_private,
            deadline=deadline,
            route=Route.of(connection),
        )
        if answer.status == 200:
            return httpx2.Response(200, text=answer.text)
        pause = pause_asked_for(answer.status, answer.headers, answer.text, timezone.now())
        passing = answer.status in (408, 429) or answer.status >= 500 or pause is not None
        said = "".join(f" ({each})" for each in sorted(_ERRORS) if f'"{each}"' in answer.text)
        detail = f"the token URL answered HTTP {answer.status}{said}"
        raise NoToken(Verdict.TRANSIENT if passing else Verdict.PERSISTENT, detail, pause)

    secret = connection.sealed_secret and encryption.unseal(connection.sealed_secret)
    method = "client_secret_post" if connection.client_auth == "body" else "client_secret_basic"
    return OAuth2Client(
        connection.username,
        secret or None,
        token_endpoint_auth_method=method if secret else "none",
        transport=httpx2.MockTransport(forward),
        trust_env=False,
        **options,
    )


def fetch(ask: Callable[[], Any], unstated_seconds: float = math.inf) -> Tokens:
    """Calls one of the library's ways to get tokens, and checks its answer."""
    from authlib.common.errors import AuthlibBaseError

    try:
        answer = ask()
        access, refresh = str(answer["access_token"]), str(answer.get("refresh_token") or "")
        seconds = float(answer.get("expires_in") or unstated_seconds)
    except transport.NoAnswer as failure:
        raise NoToken(Verdict.TRANSIENT, failure.detail) from failure
    except (AuthlibBaseError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise NoToken(Verdict.PERSISTENT, "the token URL's answer holds none") from error
    if not (access and (access + refresh).isascii() and (access + refresh).isprintable()):
        raise NoToken(Verdict.PERSISTENT, "the token cannot be sent in a header")
    redaction.remember(refresh)
    if not -_LONGEST_SECONDS < seconds < _LONGEST_SECONDS:
        return Tokens(access, None, refresh)
    return Tokens(access, timezone.now() + timedelta(seconds=seconds) - RENEW_EARLY, refresh)


def form_of(connection: Connection) -> str:
    return str(httpx2.QueryParams(connection.token_fields))


def _as_client(connection: Connection, deadline: float) -> Tokens:
    # Some services, such as Zoom, have a grant type of their own that works in the same way.
    fields = dict(connection.token_fields)
    grant_type, body = fields.pop("grant_type", "client_credentials"), httpx2.QueryParams(fields)
    with library_client(connection, deadline, scope=connection.scope or None) as client:
        return fetch(
            lambda: client.fetch_token(connection.token_url, str(body), grant_type=grant_type),
            _UNSTATED_SECONDS,
        )


def sealed(tokens: Tokens) -> dict[str, Any]:
    """As the columns of a grant. A service that sends no new refresh token keeps the old one."""
    columns = {
        "sealed_access_token": tokens.access and encryption.seal(tokens.access),
        "expires_at": tokens.expires_at,
        "renewing_until": None,
    }
    return columns | (
        {"sealed_refresh_token": encryption.seal(tokens.refresh)} if tokens.refresh else {}
    )


def _from_grant(connection: Connection, deadline: float, refused: str) -> tuple[Tokens, bool]:
    while time.monotonic() < deadline:
        try:
            with sessions.borrowed():
                tokens, lease = _read_or_lease(connection, refused)
        except (DatabaseError, InterfaceError) as error:
            raise Unavailable("no_grant", "The OAuth grant could not be read.") from error
        if tokens.is_good(refused):
            return tokens, True
        if lease is not None:
            return _renew(connection, tokens.refresh, lease), False
        time.sleep(_LOOK_SECONDS)
    raise NoToken(Verdict.TRANSIENT, "another worker is still renewing it")


def _read_or_lease(
    connection: Connection, refused: str
) -> tuple[Tokens, QuerySet[OAuthGrant] | None]:
    """The stored tokens. If they need renewing and nobody else is at it, also the leased row."""
    grant = OAuthGrant.objects.filter(connection=connection).first()
    stored = (grant.sealed_access_token, grant.sealed_refresh_token) if grant else ("", "")
    access, refresh = (each and encryption.unseal(each) for each in stored)
    tokens = Tokens(access, grant.expires_at if grant else None, refresh)
    if tokens.is_good(refused):
        return tokens, None
    if not (grant and refresh):
        why = "its access has run out" if grant else "it has not been connected"
        raise NoToken(Verdict.PERSISTENT, f"{why}. Press Connect on {connection}")
    row, now = OAuthGrant.objects.filter(pk=grant.pk), timezone.now()
    until = now + timedelta(seconds=2 * RENEWAL_SECONDS)
    free = row.filter(
        Q(renewing_until=None) | Q(renewing_until__lt=now), sealed_access_token=stored[0]
    )
    return tokens, row if free.update(renewing_until=until) else None


def _renew(connection: Connection, refresh: str, row: QuerySet[OAuthGrant]) -> Tokens:
    """It has a deadline of its own, since giving up on the answer could lose the grant."""
    columns: dict[str, Any] = {"renewing_until": None}
    try:
        with library_client(connection, time.monotonic() + RENEWAL_SECONDS) as client:
            url, form = connection.token_url, form_of(connection)
            tokens = fetch(lambda: client.refresh_token(url, refresh, form))
        columns = sealed(tokens)
        return tokens
    except NoToken as failure:
        if failure.outcome.verdict is not Verdict.PERSISTENT:
            raise
        said = failure.outcome.detail.partition(": ")[2]
        raise NoToken(Verdict.PERSISTENT, f"{said}. Press Connect on {connection}") from failure
    finally:
        _store(row, columns)


def _store(row: QuerySet[OAuthGrant], columns: dict[str, Any]) -> None:
    give_up_at = time.monotonic() + RENEWAL_SECONDS
    while True:
        try:
            with sessions.borrowed(), transaction.atomic():
                row.update(**columns)
            return
        except (DatabaseError, InterfaceError) as error:
            if time.monotonic() > give_up_at:
                logger.exception("Renewed OAuth tokens were lost")
                raise Unavailable("no_grant", "The OAuth grant could not be stored.") from error
            time.sleep(5 * _LOOK_SECONDS)

"""The OAuth authorization code flow with PKCE, by which a person lets a connection act for them."""

import secrets
import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import Refused
from orchestration.core.models import AuthKind, Connection, OAuthGrant
from orchestration.core.outbound import breaker, oauth
from orchestration.core.people import audit
from orchestration.core.util.words import shorten

PERMISSION = "core.change_connection"
TIME_TO_CONSENT = timedelta(minutes=15)


def callback_url() -> str:
    return f"{settings.OPSCONSOLE_URL}{reverse('admin:core_connection_callback')}"


def begin(connection: Connection, actor: Actor) -> tuple[str, dict[str, Any]]:
    """Where to send the person, and what their session must remember until they are back."""
    actor.require(PERMISSION)
    if connection.auth != AuthKind.OAUTH_CODE:
        raise Refused("not_oauth", f"{connection} does not use the authorization code flow.")
    verifier = secrets.token_urlsafe(48)
    options = {"scope": connection.scope or None, "code_challenge_method": "S256"}
    with oauth.library_client(connection, 0, redirect_uri=callback_url(), **options) as client:
        url, state = client.create_authorization_url(
            connection.authorize_url, code_verifier=verifier
        )
    until = (timezone.now() + TIME_TO_CONSENT).timestamp()
    pending = {"name": connection.name, "settings": _bound_settings(connection), "until": until}
    return url, pending | {"state": state, "verifier": verifier}


def finish(
    pending: Mapping[str, Any] | None, answer: Mapping[str, Any], actor: Actor
) -> Connection:
    """`answer` is the query that the person came back with."""
    actor.require(PERMISSION)
    state = str(answer.get("state", "")).encode()
    is_awaited = pending and secrets.compare_digest(pending["state"].encode(), state)
    if not (pending and is_awaited and timezone.now().timestamp() < pending["until"]):
        raise Refused(
            "stale_consent", "That answer was used already, or is too old. Press Connect."
        )
    if not answer.get("code"):
        said = shorten(answer.get("error_description") or answer.get("error") or "no code", 200)
        raise Refused("no_consent", f"The service did not grant access: {said}")
    connection = Connection.objects.get(name=pending["name"])
    _require_unchanged(connection, pending)
    deadline = time.monotonic() + oauth.RENEWAL_SECONDS
    proof = {"code": answer["code"], "code_verifier": pending["verifier"]}
    with oauth.library_client(connection, deadline, redirect_uri=callback_url()) as client:
        url, form = connection.token_url, oauth.form_of(connection)
        try:
            tokens = oauth.fetch(
                lambda: client.fetch_token(url, form, grant_type="authorization_code", **proof)
            )
        except oauth.NoToken as failure:
            raise Refused("no_token", f"{failure.outcome.detail}.") from failure
    with transaction.atomic():
        connection = breaker.lock(connection.name)
        _require_unchanged(connection, pending)
        grant(connection, tokens, actor)
    return connection


def grant(connection: Connection, tokens: oauth.Tokens, actor: Actor) -> None:
    """For a locked connection. Calls that were waiting for its credentials go on."""
    # A new row, so that a renewal of the old grant that is under way cannot overwrite it.
    OAuthGrant.objects.filter(connection=connection).delete()
    OAuthGrant.objects.create(connection=connection, **oauth.sealed(tokens))
    connection.connected_at = timezone.now()
    connection.save(update_fields=["connected_at"])
    audit.record("connection.connected", subject=connection.subject, actor=actor)
    breaker.reset(connection.name, actor)


def _bound_settings(connection: Connection) -> list[str]:
    return [connection.auth, connection.url, connection.token_url, connection.proxy]


def _require_unchanged(connection: Connection, pending: Mapping[str, Any]) -> None:
    if _bound_settings(connection) != pending["settings"]:
        raise Refused("changed", f"{connection} was changed meanwhile. Press Connect again.")

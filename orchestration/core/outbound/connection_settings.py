"""Checks a connection's settings and secrets before they are saved, and reads them as typed."""

import re
from dataclasses import dataclass
from typing import Any

import httpx2
from django.core.exceptions import ValidationError
from pydantic import ValidationError as ShapeError

from orchestration.core.crypto import encryption
from orchestration.core.errors import Invalid, summarise
from orchestration.core.models import AuthKind, Connection, ConnectionType
from orchestration.core.outbound import gate
from orchestration.core.outbound.http import addresses, routes
from orchestration.core.outbound.http_arguments import (
    HEADER_NAME,
    SOFT_ERROR_SETTING,
    require_sendable,
)
from orchestration.core.outbound.mail import smtp
from orchestration.core.outbound.sql import urls
from orchestration.core.util.values import MEGABYTE, parse_json
from orchestration.core.util.words import as_text

LARGEST_REPLY = 16 * MEGABYTE
MOST_PAIRS, MOST_ORIGINS = 30, 20
LONGEST_VALUE = 2000
LARGEST_PEM = MEGABYTE
_OAUTH = (AuthKind.OAUTH, AuthKind.OAUTH_CODE)
_ONLY_FOR = {
    **dict.fromkeys(("proxy", "headers", "also_origins", "token_url"), ConnectionType.HTTP),
    "ledger_table": ConnectionType.SQL,
}


@dataclass(frozen=True)
class Secrets:
    """Each that is empty leaves the saved one as it is."""

    secret: str = ""
    proxy_password: str = ""
    client_certificate: str | None = None  # PEM with its key. Here None keeps, and "" removes.


def parse_soft_errors(text: str) -> Any:
    """The setting as a person types it: nothing, `off`, or a JSON list of rules."""
    word = text.strip().lower()
    return {"": [], "off": "off"}[word] if word in ("", "off") else parse_json(text, "soft_errors")


def parse_pairs(text: str, what: str) -> dict[str, str]:
    """A JSON object, or lines such as `Name: value` or `name=value`."""
    if text.lstrip().startswith("{"):
        return {name: as_text(value) for name, value in parse_json(text, what).items()}
    lines = [re.split("[:=]", line, maxsplit=1) for line in text.splitlines() if line.strip()]
    if any(len(parts) < 2 for parts in lines):
        raise Invalid("bad_pairs", f"Write each of the {what} like `Name: value`.")
    return {name.strip(): value.strip() for name, value in lines}


def parse_size(text: str) -> int:
    """A bare number is megabytes, unless it is too large to be."""
    found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,3})?) ?(?:([km])i?b?|b)?", text.strip().lower())
    if not found:
        raise Invalid("bad_size", f"{text[:40]!r} is not a size. Write it like 4MB or 500KB.")
    usual = MEGABYTE if text.strip()[-1].isdigit() and float(found[1]) < 1024 else 1
    return round(float(found[1]) * {"k": 1024, "m": MEGABYTE}.get(found[2], usual))


def settle(connection: Connection, secrets: Secrets) -> None:
    """Refuses what is wrong, and puts the secrets on the connection, sealed."""
    try:
        connection.clean_fields()
        SOFT_ERROR_SETTING.validate_python(connection.soft_errors)
    except ValidationError as error:
        faults = (f"{field}: {' '.join(said)}" for field, said in error.message_dict.items())
        raise Invalid("bad_connection", " ".join(faults)) from error
    except ShapeError as error:
        raise Invalid("bad_rules", f"The soft-error rules are wrong. {summarise(error)}") from error
    for name, kind in _ONLY_FOR.items():
        if getattr(connection, name) and connection.type != kind:
            what = name.replace("_", " ").capitalize()
            raise Invalid("bad_connection", f"{what}: only {kind.label} has this setting.")
    secret = secrets.secret.strip()
    _CHECKS[connection.type](connection, secret)
    if connection.rate_limit:
        gate.interval_of(connection.rate_limit)
    _set_credentials(connection, secret)
    _set_proxy(connection, secrets.proxy_password)
    _set_certificates(connection, secrets.client_certificate)


def _check_http(connection: Connection, secret: str) -> None:
    addresses.check_base_url(connection.url, allow_private=connection.allow_private)
    if not 1024 <= connection.max_reply <= LARGEST_REPLY:
        raise Invalid("bad_size", "The largest reply must be from 1 KB to 16 MB.")
    for what, pairs in (("headers", connection.headers), ("token fields", connection.token_fields)):
        if len(pairs) > MOST_PAIRS or any(len(n + v) > LONGEST_VALUE for n, v in pairs.items()):
            most = f"{MOST_PAIRS} {what}, each of {LONGEST_VALUE:,} characters"
            raise Invalid("too_large", f"A connection has at most {most}.")
    try:
        require_sendable(connection.headers)
    except ValueError as error:
        raise Invalid("bad_header", f"Headers: {error}.") from error
    if len(connection.also_origins) > MOST_ORIGINS:
        raise Invalid("too_large", f"A connection has at most {MOST_ORIGINS} other origins.")
    for origin in connection.also_origins:
        addresses.check_base_url(origin, allow_private=connection.allow_private)
        if httpx2.URL(origin).path != "/" or "*" in origin or len(origin) > 500:
            raise Invalid("bad_url", "An origin has no path or *, like https://files.example.com.")


def _check_mail(connection: Connection, secret: str) -> None:
    smtp.check_url(connection.url, allow_private=connection.allow_private)
    if connection.auth == AuthKind.NONE and connection.username:
        connection.auth = AuthKind.BASIC
    if not (connection.username + secret).isascii():
        raise Invalid("bad_credentials", "A mail server's user name and password must be ASCII.")


def _check_sql(connection: Connection, secret: str) -> None:
    database = urls.read(connection.url)
    urls.check(database, allow_private=connection.allow_private)
    connection.username = database.user
    if secret and connection.auth == AuthKind.NONE:
        connection.auth = AuthKind.BASIC
    if connection.ledger_table and not urls.TABLE_NAME.fullmatch(connection.ledger_table):
        raise Invalid("bad_table", "The ledger table needs a plain name, like opsconsole_ledger.")


_CHECKS = {
    ConnectionType.HTTP: _check_http,
    ConnectionType.MAIL: _check_mail,
    ConnectionType.SQL: _check_sql,
}


def _set_credentials(connection: Connection, secret: str) -> None:
    kind = AuthKind(connection.auth)
    if kind is AuthKind.NONE:
        if secret:
            raise Invalid("bad_credentials", "A secret was given, but no kind of credentials.")
        return
    if kind is not AuthKind.BASIC and connection.type != ConnectionType.HTTP:
        detail = f"{connection.type.label.capitalize()} takes only a user name and password."
        raise Invalid("bad_credentials", detail)
    if kind in (AuthKind.BASIC, *_OAUTH) and not connection.username:
        raise Invalid("bad_credentials", f"{kind.label} needs a user name or client id.")
    if kind is AuthKind.HEADER and not HEADER_NAME.fullmatch(connection.header):
        raise Invalid("bad_credentials", f"{kind.label} needs a header name, such as X-Api-Key.")
    if kind is AuthKind.QUERY and not HEADER_NAME.fullmatch(connection.header):
        raise Invalid("bad_credentials", f"{kind.label} needs a parameter name, such as api_key.")
    if kind in _OAUTH:
        _check_oauth(connection)
    in_header = kind in (AuthKind.BEARER, AuthKind.HEADER)
    if not secret.isprintable() or (in_header and not secret.isascii()):
        raise Invalid("bad_credentials", "The secret holds a character that cannot be sent.")
    if secret:
        connection.sealed_secret = encryption.seal(secret)
    elif not (connection.sealed_secret or kind is AuthKind.OAUTH_CODE):  # PKCE needs none
        raise Invalid(
            "secret_needed",
            "Give the secret. It is asked for again whenever an address or the kind changes.",
        )


def _check_oauth(connection: Connection) -> None:
    if not connection.token_url:
        raise Invalid("bad_credentials", "OAuth needs a token URL.")
    addresses.check_base_url(connection.token_url, allow_private=connection.allow_private)
    if connection.auth == AuthKind.OAUTH_CODE:
        if not connection.authorize_url:
            raise Invalid("bad_credentials", "This kind of OAuth needs an authorization URL.")
        # Only a browser goes there. Its query is for options such as access_type=offline.
        addresses.check_base_url(connection.authorize_url.partition("?")[0], allow_private=True)


def _set_proxy(connection: Connection, password: str) -> None:
    if connection.proxy:
        named = re.fullmatch(r"http://(?:([^:@/\s]+)@)?([^@/]+)/?", connection.proxy)
        if not named:
            raise Invalid(
                "bad_url",
                "The proxy must look like http://proxy:3128 or http://user@proxy:3128. Its "
                "password is given separately.",
            )
        addresses.check_base_url(f"http://{named[2]}", allow_private=True)
    has_user = "@" in connection.proxy
    if has_user != bool(password or connection.sealed_proxy_password):
        detail = (
            "A proxy has both a user, as in http://user@proxy:3128, and a password, or neither."
        )
        raise Invalid("bad_credentials", detail)
    if password:
        connection.sealed_proxy_password = encryption.seal(password)


def _set_certificates(connection: Connection, client: str | None) -> None:
    if max(len(connection.ca_certificates), len(client or "")) > LARGEST_PEM:
        raise Invalid("too_large", "A file of certificates is larger than the limit of 1 MB.")
    if "PRIVATE KEY" in connection.ca_certificates:
        raise Invalid("bad_certificate", "The CA file holds a private key. Give only certificates.")
    # Bundles have comments in any script, which Python would refuse.
    connection.ca_certificates = connection.ca_certificates.encode("ascii", "ignore").decode()
    if connection.ca_certificates or client:
        routes.make_context(connection.ca_certificates, client or "")
    if client is not None:
        connection.sealed_client_certificate = client and encryption.seal(client)

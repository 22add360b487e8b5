"""Saves and tests connections, and explains the incident of one whose breaker is open."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from pydantic import ValidationError as ShapeError

from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption
from orchestration.core.errors import Invalid, NotFound, Refused, summarise
from orchestration.core.inbox import incidents
from orchestration.core.models import AuthKind, Connection, Incident, Job
from orchestration.core.outbound import breaker, client, gate
from orchestration.core.outbound.http import addresses
from orchestration.core.outbound.http_arguments import (
    HEADER_NAME,
    SOFT_ERROR_SETTING,
    HttpArguments,
)
from orchestration.core.outcomes import Outcome
from orchestration.core.people import audit
from orchestration.core.queue import jobs
from orchestration.core.subjects import Decision, Disposition, Resolution, SubjectKind, Why
from orchestration.core.util.values import parse_json
from orchestration.core.util.words import counted

TEST_SECONDS = 10
SETTINGS = (
    "url",
    "allow_private",
    "owner",
    "auth",
    "username",
    "header",
    "token_url",
    "scope",
    "soft_errors",
    "rate_limit",
    "max_in_flight",
    "breaker_threshold",
)
RESUME = Resolution(
    "resume",
    "Resume calls",
    "Closes the breaker and lets the waiting calls go. It opens again if they keep failing.",
    result="queued",
)


def find_connection(name: str) -> Connection:
    try:
        return Connection.objects.get(name=name)
    except Connection.DoesNotExist:
        raise NotFound(
            "unknown_connection",
            f"There is no connection named {name!r}. Create it with `connection add`.",
        ) from None


def parse_soft_errors(text: str) -> Any:
    """The setting as a person types it: nothing, `off`, or a JSON list of rules."""
    word = text.strip().lower()
    return {"": [], "off": "off"}[word] if word in ("", "off") else parse_json(text, "soft_errors")


@transaction.atomic
def add_connection(*, name: str, actor: Actor, secret: str = "", **settings: Any) -> Connection:
    actor.require("core.add_connection")
    if Connection.objects.filter(name=name).exists():
        raise Refused("exists", f"The connection {name} exists. Use `connection change`.")
    connection = Connection(name=name, **settings)
    _save(connection, secret)
    audit.record("connection.added", subject=connection.subject, actor=actor, after=connection.url)
    return connection


@transaction.atomic
def change_connection(*, name: str, actor: Actor, secret: str = "", **settings: Any) -> Connection:
    actor.require("core.change_connection")
    connection = breaker.lock(find_connection(name).name)
    changed = [field for field, value in settings.items() if getattr(connection, field) != value]
    for field in changed:
        setattr(connection, field, settings[field])
    # Otherwise whoever may edit a connection could send its secret to a server of their own.
    if {"url", "token_url", "auth"} & set(changed):
        connection.sealed_secret = ""
    if "rate_limit" in changed:
        connection.next_call_at = connection.queue_ends_at = None
    _save(connection, secret)
    after = ", ".join(changed + (["secret"] if secret else []))
    audit.record("connection.changed", subject=connection.subject, actor=actor, after=after)
    if "rate_limit" in changed:
        jobs.release(gate.rate_queue_of(connection))
    return connection


def find_for(name: str, purpose: str) -> Connection:
    connection = find_connection(name)
    if connection.reserved_for not in ("", purpose):
        detail = f"The connection {connection} is reserved for {connection.reserved_for}."
        raise Refused("reserved", detail)
    return connection


def reserve(name: str, purpose: str) -> Connection:
    connection = find_for(name, purpose)
    connection.reserved_for = purpose
    connection.save(update_fields=["reserved_for"])
    return connection


def try_connection(*, name: str, actor: Actor, path: str = "/") -> Outcome:
    """One read, which neither a pause nor the breaker holds."""
    actor.require("core.use_connection")
    arguments = HttpArguments(connection=name, path=path)
    return client.send(find_connection(name), arguments, deadline=time.monotonic() + TEST_SECONDS)


def _save(connection: Connection, secret: str) -> None:
    try:
        connection.clean_fields()
        SOFT_ERROR_SETTING.validate_python(connection.soft_errors)
    except ValidationError as error:
        faults = (f"{field}: {' '.join(said)}" for field, said in error.message_dict.items())
        raise Invalid("bad_connection", " ".join(faults)) from error
    except ShapeError as error:
        raise Invalid("bad_rules", f"The soft-error rules are wrong. {summarise(error)}") from error
    addresses.check_base_url(connection.url, allow_private=connection.allow_private)
    if connection.rate_limit:
        gate.interval_of(connection.rate_limit)
    _set_credentials(connection, secret.strip())
    connection.save()


def _set_credentials(connection: Connection, secret: str) -> None:
    kind = AuthKind(connection.auth)
    if kind is AuthKind.NONE:
        if secret:
            raise Invalid("bad_credentials", "A secret was given, but no kind of credentials.")
        return
    if kind in (AuthKind.BASIC, AuthKind.OAUTH) and not connection.username:
        raise Invalid("bad_credentials", f"{kind.label} needs a user name or client id.")
    if kind is AuthKind.HEADER and not HEADER_NAME.fullmatch(connection.header):
        raise Invalid("bad_credentials", f"{kind.label} needs a header name, such as X-Api-Key.")
    if kind is AuthKind.OAUTH:
        if not connection.token_url:
            raise Invalid("bad_credentials", f"{kind.label} needs a token URL.")
        addresses.check_base_url(connection.token_url, allow_private=connection.allow_private)
    in_header = kind in (AuthKind.BEARER, AuthKind.HEADER)
    if not secret.isprintable() or (in_header and not secret.isascii()):
        raise Invalid("bad_credentials", "The secret holds a character that cannot be sent.")
    if secret:
        connection.sealed_secret = encryption.seal(secret)
    elif not connection.sealed_secret:
        raise Invalid(
            "secret_needed",
            "Give the secret. It is asked for again whenever an address or the kind changes.",
        )


class ConnectionKind(SubjectKind):
    name = "connection"
    view_permission = "core.view_connection"

    def lock(self, subject_id: str) -> None:
        breaker.lock(subject_id)

    def url(self, subject_id: str) -> str:
        return reverse("admin:core_connection_changelist", fragment=subject_id)

    def whereabouts(self, subject_id: str, strand: str) -> None:
        return None

    def adrift(self, subject_id: str | None = None) -> Iterable[tuple[str, str]]:
        return []

    def why(self, subject_id: str) -> Why:
        connection = find_connection(subject_id)
        if incident := incidents.open_for(connection.subject).first():
            return Why.of_incident(incident, Disposition.BLOCKED)
        return Why(
            disposition=Disposition.LIVE,
            cause="Its breaker is closed.",
            next_action="Nothing is needed.",
            owner=connection.owner.slug if connection.owner else None,
        )

    def latest_news(self, incident: Incident) -> str:
        """Counts the work that is parked behind it, and that which it has sent to the inbox."""
        queue = breaker.queue_named(incident.subject_id)
        parked = Job.objects.exclude(held_by="").filter(held_by=queue)
        with_people = incidents.all_open().filter(group=incident.group).exclude(pk=incident.pk)
        subject = ("subject_type", "subject_id")
        waiting = parked.values_list(*subject).union(with_people.values_list(*subject))
        counts = Counter(kind for kind, _ in waiting)
        listed = ", ".join(counted(count, kind) for kind, count in counts.most_common())
        return f"Waiting for it so far: {listed or 'no runs'}."

    def resolutions(self, incident: Incident) -> Sequence[Resolution]:
        return [RESUME]

    def resolve(self, incident: Incident, decision: Decision) -> None:
        breaker.reset(incident.subject_id, decision.actor)

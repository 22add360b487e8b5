"""Imports a connection's OpenAPI file, and gives its operations to the checker and the builder."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, Refused
from orchestration.core.models import ApiDescription, AuthKind, Connection, ConnectionType
from orchestration.core.outbound import breaker
from orchestration.core.outbound.openapi import documents, reader
from orchestration.core.outbound.openapi.operations import Operation
from orchestration.core.people import audit
from orchestration.core.util import exact_json
from orchestration.core.util.values import make_storable
from orchestration.core.util.words import counted

PERMISSION = "core.change_connection"
# Files often list the credential as a parameter too. A workflow must not have to hold it.
_CREDENTIALS = {"token", "access_token", "api_key", "apikey", "api-key", "x-api-key"}


def import_api(*, connection: Connection, raw: bytes, name: str, actor: Actor) -> reader.Api:
    """It replaces the operations that were there. Published versions keep their own."""
    actor.require(PERMISSION)
    if connection.type != ConnectionType.HTTP:
        raise Refused("not_http", f"{connection} is {connection.type.label}, and has no API.")
    api = reader.read(raw, name)
    operations, _ = make_storable([as_stored(each) for each in api.operations])
    if len(encoded := exact_json.encode(operations)) > documents.LARGEST:
        raise Invalid("too_large", f"{name} unfolds to more than can be stored.")
    columns = {
        "title": make_storable(api.title)[0],
        "operations": operations,
        "count": len(operations),
        "digest": hashlib.sha256(encoded).hexdigest(),
        "imported_at": timezone.now(),
    }
    with transaction.atomic():
        breaker.lock(connection.name)
        ApiDescription.objects.update_or_create(connection=connection, defaults=columns)
        after = counted(len(operations), "operation")
        audit.record("connection.imported", subject=connection.subject, actor=actor, after=after)
    return api


def as_stored(operation: Operation) -> dict[str, Any]:
    """pydantic would turn the example's exact numbers into floats."""
    stored = operation.model_dump(mode="json", exclude_defaults=True, exclude={"example"})
    return stored | {"example": operation.example}


def sentence(api: reader.Api, connection: Connection) -> str:
    said = [f"Imported {counted(len(api.operations), 'operation')} into {connection}.", *api.notes]
    base = api.server.partition("://")[2].partition("/")[2] if "://" in api.server else api.server
    if (
        (base := base.strip("/"))
        and "{" not in base
        and not connection.url.rstrip("/").endswith(base)
    ):
        said.append(
            f"The file's paths are under /{base}, but the connection's URL does not end so."
        )
    return " ".join(said)


def operations_of(connection_name: str) -> Mapping[str, Operation] | None:
    """None if there is no such connection, and empty if it has had no file."""
    connection = Connection.objects.filter(name=connection_name).first()
    if connection is None:
        return None
    digest = ApiDescription.objects.filter(connection=connection).values_list("digest", flat=True)
    supplied = set(map(str.lower, connection.headers))
    if connection.auth != AuthKind.NONE:
        supplied |= {connection.header.lower(), *_CREDENTIALS}
    return _load(found, frozenset(supplied)) if (found := digest.first()) else {}


@lru_cache(maxsize=8)
def _load(digest: str, supplied: frozenset[str]) -> dict[str, Operation]:
    stored = ApiDescription.objects.filter(digest=digest).values_list("operations", flat=True)[0]
    for operation in stored:
        for parameter in operation.get("parameters", ()):
            is_for_sign_in = (
                parameter["place"] in ("header", "query") or parameter["name"] == "token"
            )
            if is_for_sign_in and parameter["name"].lower() in supplied:
                parameter["required"] = False
    return {each["id"]: Operation.model_validate(each) for each in stored}

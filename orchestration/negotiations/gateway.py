"""The action that sends requests to a Steam gateway. docs/gateway.md has the protocol."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from orchestration.core.actions import Action, Request
from orchestration.core.models import Connection
from orchestration.core.outbound.client import HTTP
from orchestration.negotiations.models import Negotiation, Queue, Task

# The `http` action under a name of our own, which may use the connections that we reserve.
ACTION = Action(**vars(HTTP) | {"name": "negotiations.http", "internal": True})

_WRITE_PATHS: dict[str, str] = {Queue.MESSAGE: "/messages", Queue.REMOVE_FRIEND: "/removals"}
_TextOrNothing = Annotated[
    str | None, BeforeValidator(lambda value: value if isinstance(value, str) else None)
]


class Fate(BaseModel):
    status: Literal["done", "pending", "absent"]


class Offers(BaseModel):
    offers: list[Any] = Field(max_length=500)  # read one by one, so that none spoils the rest


class Profile(BaseModel):
    name: _TextOrNothing = None
    language: _TextOrNothing = None


def read(connection: Connection | str, path: str, **query: Any) -> Request:
    """Its reader judges the body, which holds other people's words."""
    arguments = {"connection": str(connection), "path": path, "query": query, "soft_errors": "off"}
    return Request(ACTION.name, arguments)


def profile(negotiation: Negotiation) -> Request:
    return read(negotiation.account.gateway, "/profile", **_parties(negotiation))


def offers(negotiation: Negotiation) -> Request:
    return read(negotiation.account.gateway, "/offers", **_parties(negotiation))


def write(task: Task, **content: str) -> Request:
    return Request(
        ACTION.name,
        {
            "connection": task.negotiation.account.gateway.name,
            "method": "POST",
            "path": _WRITE_PATHS[task.queue],
            "body": {**_parties(task.negotiation), "reference": str(task.reference), **content},
        },
    )


def fate(task: Task, connection: str) -> Request:
    return read(connection, f"{_WRITE_PATHS[task.queue]}/{task.reference}")


def _parties(negotiation: Negotiation) -> dict[str, str]:
    return {"account": negotiation.account.steam_id, "contact": negotiation.contact.steam_id}

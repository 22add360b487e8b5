"""HTTP tools, as staff define them for the planner: their settings, and saving them."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Self
from urllib.parse import quote

from django.db import transaction
from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from orchestration.core import actions
from orchestration.core.actions import Request
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound, Refused, as_value_error, read
from orchestration.core.models import Subject
from orchestration.core.outbound import connections
from orchestration.core.outbound.http import addresses
from orchestration.core.outbound.http_arguments import is_write
from orchestration.core.people import audit
from workflows.language.templates import malformed_placeholder, paths_in, render, texts_in
from workflows.planner.models import HttpTool
from workflows.planner.steps import PLACEHOLDER
from workflows.planner.tools.http_value import HTTP_VALUE
from workflows.planner.tools.search import SEARCH_WEB

NAME = r"[a-z][a-z0-9_]{0,49}"
_TYPES: dict[str, Any] = {"text": str, "number": int | float, "boolean": bool}
PERMISSION = "planner.change_httptool"


class Argument(BaseModel):
    type: Literal["text", "number", "boolean"] = "text"
    description: str = Field(default="", max_length=300)


class HttpToolSpec(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(pattern=f"^{NAME}$")
    description: str = Field(min_length=1, max_length=500)
    connection: str
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    read: bool = False
    path: str = Field(default="/", max_length=500)
    query: dict[str, str] = Field(default={}, max_length=20)
    body: Any = None
    pick: str = ""
    arguments: dict[str, Argument] = Field(default={}, max_length=20)
    phrases: list[str] = Field(default=[], max_length=20)
    alternative: str = ""

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        for _, text in texts_in([*self._templates, self.phrases]):
            if odd := malformed_placeholder(text):
                raise ValueError(f"{odd} is not a placeholder like {{{{ sku }}}}")
        used = paths_in(self._templates)
        for name in used:
            if not re.fullmatch(NAME, name) or hasattr(BaseModel, name):
                raise ValueError(f"{name} cannot name an argument. Use a plain word, like sku")
        if spare := [name for name in self.arguments if name not in used]:
            raise ValueError(f"the argument {spare[0]} is not in the path, query or body")
        self.arguments = {name: self.arguments.get(name, Argument()) for name in used}
        for phrase in self.phrases:
            self._check_phrase(phrase)
        if self.alternative and self.writes:
            raise ValueError("a tool that writes can have no alternative")
        if "?" in self.path:
            raise ValueError("put what follows the path's ? under the query")
        with as_value_error():
            request = self.request(dict.fromkeys(used, "1"))
            HTTP_VALUE.check(request.arguments)
            addresses.join("http://connection.invalid", request.arguments["path"])
        return self

    def _check_phrase(self, phrase: str) -> None:
        slots = [paths_in(each) for each in PLACEHOLDER.findall(phrase)]
        if sorted(slots) != sorted((name,) for name in self.arguments) or len(slots) > 4:
            wanted = ", ".join(self.arguments) or "no placeholder"
            raise ValueError(f"the phrase “{phrase}” must hold, once each and 4 at most: {wanted}")
        if len(re.findall(r"\w", PLACEHOLDER.sub("", phrase))) < 2:
            raise ValueError(f"the phrase “{phrase}” needs words of its own")

    @property
    def _templates(self) -> list[Any]:
        return [self.path, self.query, self.body]

    @property
    def writes(self) -> bool:
        return is_write({"method": self.method, "read": self.read})

    def shape(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (_TYPES[each.type], Field(description=each.description))
            for name, each in self.arguments.items()
        }
        config = ConfigDict(extra="forbid", strict=True)
        model: type[BaseModel] = create_model(self.name, __config__=config, **fields)
        return model

    def request(self, args: Mapping[str, Any]) -> Request:
        """Placeholders in the arguments pass through, for the engine to fill in and escape."""
        arguments = {
            "connection": self.connection,
            "method": self.method,
            "read": self.read,
            "path": render(self.path, args, escape=_quote_around_placeholders),
            "query": render(self.query, args),
            "pick": self.pick,
        }
        given = {key: each for key, each in arguments.items() if each}
        body = {} if self.body is None else {"body": render(self.body, args)}
        return Request(HTTP_VALUE.name, given | body)


def _quote_around_placeholders(text: str) -> str:
    pieces = PLACEHOLDER.split(text)
    return "".join(each if index % 2 else quote(each, safe="") for index, each in enumerate(pieces))


def find_tool(name: str) -> HttpTool:
    if tool := HttpTool.objects.filter(name=name).first():
        return tool
    raise NotFound("unknown_tool", f"There is no HTTP tool named {name!r}.")


@transaction.atomic
def save_tool(*, definition: Mapping[str, Any], actor: Actor, is_new: bool = True) -> HttpTool:
    """A plan that has started keeps the request that it was made with."""
    actor.require(PERMISSION)
    spec = read(HttpToolSpec, definition)
    taken = is_new and HttpTool.objects.filter(name=spec.name).exists()
    if taken or spec.name in actions.registered():
        raise Refused("exists", f"There is a tool or an action named {spec.name} already.")
    if spec.alternative not in ("", SEARCH_WEB.name):
        other = HttpToolSpec(**find_tool(spec.alternative).definition)
        if (
            other.writes
            or other.name == spec.name
            or other.arguments.keys() - spec.arguments.keys()
        ):
            raise Invalid(
                "bad_alternative",
                "An alternative must be another tool that only reads, and that needs no argument "
                "which this one lacks.",
            )
    connections.read_connection(spec.connection, actor)
    saved = {
        "connection": connections.find_for(spec.connection, ""),
        "definition": spec.model_dump(mode="json"),
    }
    tool, _ = HttpTool.objects.update_or_create(name=spec.name, defaults=saved)
    what = f"{spec.method} {spec.path} on {spec.connection}" + (
        " (a read)" if not spec.writes else ""
    )
    audit.record("tool.saved", subject=Subject("tool", spec.name), actor=actor, after=what)
    return tool


@transaction.atomic
def remove_tool(*, name: str, actor: Actor) -> None:
    actor.require(PERMISSION)
    if user := HttpTool.objects.filter(definition__alternative=name).first():
        raise Refused("in_use", f"{name} is the alternative of {user}. Change that first.")
    find_tool(name).delete()
    audit.record("tool.removed", subject=Subject("tool", name), actor=actor)


@transaction.atomic
def connect(*, urls: Mapping[str, str], allow_private: bool, actor: Actor) -> None:
    for name, url in urls.items():
        connections.add_connection(name=name, url=url, allow_private=allow_private, actor=actor)

"""Saves and removes HTTP tools, and connects the shipped ones."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from orchestration.core import actions
from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound, Refused, read
from orchestration.core.models import Subject
from orchestration.core.outbound import connections
from orchestration.core.people import audit
from workflows.planner.models import HttpTool
from workflows.planner.tools.http_spec import HttpToolSpec
from workflows.planner.tools.search import SEARCH_WEB

PERMISSION = "planner.change_httptool"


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

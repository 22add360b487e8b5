"""Lists the tools that a plan may call for one user, with their schemas."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from typing import Any

from pydantic import BaseModel

from orchestration.core import actions
from orchestration.core.actions import Action, Request
from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden
from orchestration.core.models import Connection, Team
from orchestration.core.people import visibility
from orchestration.core.records.actions import QUERY
from orchestration.core.records.kinds import KINDS
from orchestration.core.records.query import describe_kinds
from workflows.planner.models import HttpTool
from workflows.planner.site import Site
from workflows.planner.tools import weather
from workflows.planner.tools.find import FIND, WHY
from workflows.planner.tools.http_tools import HttpToolSpec
from workflows.planner.tools.http_value import HTTP_VALUE
from workflows.planner.tools.search import SEARCH_WEB

Args = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    permission: str
    connections: Sequence[str] = ()
    request: Callable[[Args], Request]  # the action's call that does it
    writes: Callable[[Args], bool]
    alternatives: Callable[[Args], Sequence[Request]]  # calls of other tools
    action: Action | None = None
    spec: HttpToolSpec | None = None
    obstacle: str = ""  # why this asker cannot use it

    @property
    def schema(self) -> dict[str, Any]:
        return self.arguments.model_json_schema()

    def needs(self, args: Args) -> list[str]:
        """The permissions of a call, which whoever reads its result needs too."""
        kinds = [str(args.get("kind"))] if self.action is QUERY else []
        kinds += list(KINDS) if self.action in (FIND, WHY) and args.get("name") else []
        kinds += ["runs", "orders"] if self.action in (FIND, WHY) else []
        return [self.permission, *(KINDS[each].permission for each in kinds if each in KINDS)]


@dataclass(frozen=True)
class Toolbox:
    tools: Mapping[str, Tool]
    site: Site
    teams: Collection[str]
    zone: tzinfo = UTC  # the asker's

    @property
    def usable(self) -> dict[str, Tool]:
        return {name: tool for name, tool in self.tools.items() if not tool.obstacle}

    def name_of(self, action: Action) -> str:
        return _name_of(
            action, {name for name, tool in self.tools.items() if tool.action != action}
        )

    def alternatives(self, name: str, args: Args) -> list[Request]:
        """Only a read stands in, and only for a read, so that no approval is passed by."""
        usable = self.usable
        if name not in self.tools or self.tools[name].writes(args):
            return []
        declared = self.tools[name].alternatives(args)
        return [
            each
            for each in declared
            if each.action in usable and not usable[each.action].writes(each.arguments)
        ]


def toolbox_of(actor: Actor) -> Toolbox:
    saved = visibility.visible(HttpTool.objects.all(), actor)
    specs = {each.name: HttpToolSpec(**each.definition) for each in saved}
    zone = actor.user.time_zone if actor.user else ""
    registered = actions.registered()
    taken = {*registered, *specs}
    tools = [_of_action(each, zone, taken) for each in registered.values() if each.is_tool]
    tools += [_of_spec(spec, specs) for spec in specs.values()]
    connections = set(visibility.visible(Connection.objects.values_list("name", flat=True), actor))
    return Toolbox(
        {
            tool.name: replace(tool, obstacle=_obstacle(tool, actor, connections))
            for tool in sorted(tools, key=lambda tool: tool.name)
        },
        Site(actor),
        list(Team.objects.values_list("slug", flat=True)),
        actor.user.zone if actor.user else UTC,
    )


def _obstacle(tool: Tool, actor: Actor, connections: Collection[str]) -> str:
    try:
        actor.require(tool.permission)
    except Forbidden as refusal:
        return refusal.detail
    if absent := [name for name in tool.connections if name not in connections]:
        return f"It needs the connection {absent[0]}. An administrator can set it up under Tools."
    return ""


def _name_of(action: Action, taken: Collection[str]) -> str:
    """`records.query` is the tool `query`, unless the site has its own of that name."""
    short = action.name.removeprefix("records.")
    return action.name if short in taken else short


def _of_action(action: Action, zone: str, taken: Collection[str]) -> Tool:
    is_dated = action is QUERY or action.name.partition("_")[2] in KINDS
    own = {"time_zone": zone} if zone and is_dated and "time_zone" in action.argument_fields else {}
    also = [weather.GEOCODING] if action is weather.GET_WEATHER else []
    return Tool(
        name=_name_of(action, taken),
        action=action,
        description=action.description + (f" {describe_kinds()}" if action is QUERY else ""),
        arguments=action.arguments,
        permission=action.permission,
        connections=[action.connection, *also] if action.connection else [],
        request=lambda args: Request(action.name, own | dict(args)),
        writes=action.writes,
        alternatives=action.alternatives,
    )


def _of_spec(spec: HttpToolSpec, specs: Mapping[str, HttpToolSpec]) -> Tool:
    def alternatives(args: Args) -> list[Request]:
        if spec.alternative == SEARCH_WEB.name:
            words = [spec.name.replace("_", " "), *map(str, args.values())]
            return [Request(SEARCH_WEB.name, {"query": " ".join(words)})]
        other = specs.get(spec.alternative)
        if other is None or not other.arguments.keys() <= args.keys():
            return []
        return [Request(other.name, {name: args[name] for name in other.arguments})]

    return Tool(
        name=spec.name,
        description=spec.description,
        arguments=spec.shape(),
        permission=HTTP_VALUE.permission,
        connections=[spec.connection],
        request=spec.request,
        writes=lambda args: spec.writes,
        alternatives=alternatives,
        spec=spec,
    )

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import URLPattern, reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, Pages, ReadOnlyAdmin, allowed, posted
from orchestration.core.models import Connection
from workflows.planner.admin.tool_forms import HttpToolForm, ServiceForm
from workflows.planner.models import HttpTool
from workflows.planner.tools import search, setup, weather
from workflows.planner.tools.toolbox import Tool, toolbox_of

_ABOUT_SERVICES = {
    weather.GET_WEATHER.name: "Open-Meteo needs no key. Its public API is for non-commercial use; "
    "otherwise run your own copy, and give its addresses.",
    search.SEARCH_WEB.name: "A SearXNG server, with `json` under `search.formats` in its settings.",
}


def _url(name: str, action: str) -> str:
    return reverse("admin:planner_httptool_act", args=[name, action])


def _save_dialog(tool: HttpTool | None, data: QueryDict | None) -> Dialog:
    def save(given: dict[str, Any], actor: Actor) -> str:
        return f"Saved the tool {setup.save_tool(definition=given, actor=actor, is_new=not tool)}."

    return Dialog(
        label="Edit" if tool else "Add an HTTP tool",
        confirm="Save",
        text="One request through a connection. Whoever may use connections can ask for it.",
        url=_url(tool.name, "edit") if tool else reverse("admin:planner_httptool_add"),
        permission=setup.PERMISSION,
        form=HttpToolForm(data, tool),
        tone="plain" if tool else "primary",
        perform=save,
        own_page=True,
    )


def _dialogs(tool: Tool, data: QueryDict | None = None) -> list[Dialog]:
    def remove(given: dict[str, Any], actor: Actor) -> str:
        setup.remove_tool(name=tool.name, actor=actor)
        return f"Removed the tool {tool.name}."

    def connect(given: dict[str, Any], actor: Actor) -> str:
        setup.connect(allow_private=given.pop("allow_private"), urls=given, actor=actor)
        return f"{tool.name} is ready."

    if tool.spec:
        removal = Dialog(
            label="Remove",
            text=f"No new plan can call {tool.name}. Those that are running keep their requests.",
            url=_url(tool.name, "remove"),
            permission=setup.PERMISSION,
            form=Form(data),
            tone="danger",
            perform=remove,
        )
        return [_save_dialog(setup.find_tool(tool.name), data), removal]
    absent = [
        name for name in tool.connections if not Connection.objects.filter(name=name).exists()
    ]
    setting_up = Dialog(
        label="Set up",
        text=_ABOUT_SERVICES.get(tool.name, ""),
        url=_url(tool.name, "connect"),
        permission="core.add_connection",
        form=ServiceForm(data, {name: weather.PUBLIC_URLS.get(name, "") for name in absent}),
        perform=connect,
    )
    return [setting_up] if absent else []


@admin.register(HttpTool)
class ToolsAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.tools, "changelist"),
            self.route("add/", self.act, "add"),
            self.route("<str:name>/<slug:action>/", self.act, "act"),
        ]

    def tools(self, request: HttpRequest) -> HttpResponse:
        tools = sorted(toolbox_of(Actor.of(request)).tools.values(), key=lambda t: not t.spec)
        return self.page(
            request,
            "planner/tools.html",
            "Tools",
            rows=[(tool, tool.writes({}), allowed(request, *_dialogs(tool))) for tool in tools],
            dialogs=allowed(request, _save_dialog(None, None)),
        )

    def act(self, request: HttpRequest, name: str = "", action: str = "") -> HttpResponse:
        data, tool = posted(request), toolbox_of(Actor.of(request)).tools.get(name)
        dialogs = _dialogs(tool, data) if tool else [_save_dialog(None, data)]
        return self.choose(request, dialogs, reverse("admin:planner_httptool_changelist"))

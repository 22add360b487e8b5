"""The console's pages and forms for the planner's HTTP tools."""

import re
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import URLPattern, reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import (
    Dialog,
    Form,
    Pages,
    ReadOnlyAdmin,
    allowed,
    long_text,
    posted,
)
from orchestration.core.errors import Invalid
from orchestration.core.models import Connection
from orchestration.core.util import exact_json
from orchestration.core.util.values import parse_json
from workflows.planner.models import HttpTool
from workflows.planner.tools import http_tools, search, weather
from workflows.planner.tools.http_tools import NAME, HttpToolSpec
from workflows.planner.tools.search import SEARCH_WEB
from workflows.planner.tools.toolbox import Tool, toolbox_of

_ARGUMENT = re.compile(
    r"(\w+)\s*(?:\(\s*(text|number|boolean)\s*\))?\s*(?::\s*(.*))?", re.IGNORECASE
)
_ABOUT_SERVICES = {
    weather.GET_WEATHER.name: "Open-Meteo needs no key. Its public API is for non-commercial use; "
    "otherwise run your own copy, and give its addresses.",
    search.SEARCH_WEB.name: "A SearXNG server, with `json` under `search.formats` in its settings.",
}


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


class HttpToolForm(Form):
    """Cleans to an HttpToolSpec's fields."""

    name = forms.RegexField(
        f"^{NAME}$",
        help_text="Such as stock_level.",
        error_messages={"invalid": "Use lower-case letters, digits and _, starting with a letter."},
    )
    description = long_text(
        "What it does", required=True, max_length=500, help_text="A model chooses tools by this."
    )
    connection = forms.ModelChoiceField(
        Connection.objects.filter(reserved_for=""),
        to_field_name="name",
        empty_label=None,
    )
    method = forms.ChoiceField(
        choices=[(each, each) for each in ("GET", "POST", "PUT", "PATCH", "DELETE")],
        help_text="Anything but GET is a write, and waits for an approval each time.",
    )
    read = forms.BooleanField(label="It changes nothing, though it is not a GET", required=False)
    path = forms.CharField(
        max_length=500,
        initial="/",
        help_text="Such as /stock/{{ sku }}. Each {{ name }} is an argument.",
    )
    query = long_text("Query", help_text="One to a line, such as warehouse = {{ place }}.")
    body = long_text("Body", max_length=10_000, help_text='JSON, such as {"sku": "{{ sku }}"}.')
    pick = forms.CharField(
        label="The value to take from the answer",
        required=False,
        help_text="Such as items.0.quantity. Empty takes the whole body.",
    )
    arguments = long_text(
        "About its arguments",
        help_text="One to a line, such as amount (number): In euros. The others are text.",
    )
    phrases = long_text(
        "How people ask for it",
        help_text="One to a line, such as stock of {{ sku }}. With these, it needs no model.",
    )
    alternative = forms.ChoiceField(label="If it fails, try", required=False)

    def __init__(self, data: QueryDict | None, tool: HttpTool | None) -> None:
        super().__init__(data, initial=_as_typed(HttpToolSpec(**tool.definition)) if tool else {})
        self.fields["name"].disabled = tool is not None
        others = HttpTool.objects.exclude(pk=tool.pk if tool else 0).values_list("name", "name")
        field = self.fields["alternative"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [("", "Nothing else"), (SEARCH_WEB.name, SEARCH_WEB.name), *others]

    def clean_connection(self) -> str:
        return str(self.cleaned_data["connection"])

    def clean_query(self) -> dict[str, str]:
        pairs = [line.partition("=") for line in _lines(self.cleaned_data["query"])]
        query = {name.strip(): value.strip() for name, sign, value in pairs if sign and name}
        if len(query) < len(pairs):
            raise forms.ValidationError("Write each line like name = value, and each name once.")
        return query

    def clean_body(self) -> Any:
        try:
            return parse_json(self.cleaned_data["body"] or "null", "The body")
        except Invalid as refusal:
            raise forms.ValidationError(
                f"{refusal.detail} Put each {{{{ name }}}} in quotes."
            ) from None

    def clean_arguments(self) -> dict[str, dict[str, str]]:
        arguments = {}
        for line in _lines(self.cleaned_data["arguments"]):
            if not (found := _ARGUMENT.fullmatch(line)):
                raise forms.ValidationError(
                    f"Write “{line}” like amount (number): In euros. "
                    "The types are text, number and boolean."
                )
            arguments[found[1]] = {
                "type": (found[2] or "text").lower(),
                "description": found[3] or "",
            }
        return arguments

    def clean_phrases(self) -> list[str]:
        return _lines(self.cleaned_data["phrases"])


def _as_typed(spec: HttpToolSpec) -> dict[str, Any]:
    described = [(name, each) for name, each in spec.arguments.items() if each != type(each)()]
    return spec.model_dump() | {
        "query": "\n".join(f"{name} = {value}" for name, value in spec.query.items()),
        "body": "" if spec.body is None else exact_json.dumps(spec.body),
        "arguments": "\n".join(
            f"{name} ({each.type}): {each.description}" for name, each in described
        ),
        "phrases": "\n".join(spec.phrases),
    }


class ServiceForm(Form):
    """A URL for each of a shipped tool's connections."""

    def __init__(self, data: QueryDict | None, urls: dict[str, str]) -> None:
        super().__init__(data)
        for name, url in urls.items():
            self.fields[name] = forms.CharField(label=f"The URL of {name}", initial=url)
        self.fields["allow_private"] = forms.BooleanField(
            label="It is on this machine or our own network", required=False
        )


def _url(name: str, action: str) -> str:
    return reverse("admin:planner_httptool_act", args=[name, action])


def _save_dialog(tool: HttpTool | None, data: QueryDict | None) -> Dialog:
    def save(given: dict[str, Any], actor: Actor) -> str:
        saved = http_tools.save_tool(definition=given, actor=actor, is_new=not tool)
        return f"Saved the tool {saved}."

    return Dialog(
        label="Edit" if tool else "Add an HTTP tool",
        confirm="Save",
        text="One request through a connection. Whoever may use connections can ask for it.",
        url=_url(tool.name, "edit") if tool else reverse("admin:planner_httptool_add"),
        permission=http_tools.PERMISSION,
        form=HttpToolForm(data, tool),
        tone="plain" if tool else "primary",
        perform=save,
        own_page=True,
    )


def _dialogs(tool: Tool, data: QueryDict | None = None) -> list[Dialog]:
    def remove(given: dict[str, Any], actor: Actor) -> str:
        http_tools.remove_tool(name=tool.name, actor=actor)
        return f"Removed the tool {tool.name}."

    def connect(given: dict[str, Any], actor: Actor) -> str:
        http_tools.connect(allow_private=given.pop("allow_private"), urls=given, actor=actor)
        return f"{tool.name} is ready."

    if tool.spec:
        removal = Dialog(
            label="Remove",
            text=f"No new plan can call {tool.name}. Those that are running keep their requests.",
            url=_url(tool.name, "remove"),
            permission=http_tools.PERMISSION,
            form=Form(data),
            tone="danger",
            perform=remove,
        )
        return [_save_dialog(http_tools.find_tool(tool.name), data), removal]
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

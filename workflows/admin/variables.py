"""The console's page for the variables that workflows read as `env.NAME`."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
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
from workflows import variables
from workflows.language import typed_values
from workflows.models import Variable


class ValueForm(Form):
    value = long_text(
        "Value", required=True, max_length=variables.LARGEST, help_text=typed_values.HELP
    )


class VariableForm(ValueForm):
    field_order = ["name"]

    name = forms.CharField(max_length=63, help_text="Such as `SHOP_URL`.")


def _set_dialog(variable: Variable | None, data: QueryDict | None = None) -> Dialog:
    def save(given: dict[str, Any], actor: Actor) -> str:
        name, value = given.get("name") or str(variable), typed_values.read_value(given["value"])
        return f"Saved {variables.set_variable(name=name, value=value, actor=actor)}."

    shown = {"value": typed_values.show_value(variable.value)} if variable else {}
    return Dialog(
        label="Change" if variable else "Add a variable",
        confirm="Save",
        about=str(variable or ""),
        text="Runs that have started keep the value that they started with.",
        url=_url(variable, "change") if variable else reverse("admin:workflows_variable_add"),
        permission=variables.PERMISSION,
        form=ValueForm(data, initial=shown) if variable else VariableForm(data),
        tone="plain" if variable else "primary",
        perform=save,
    )


def _url(variable: Variable, action: str) -> str:
    return reverse("admin:workflows_variable_act", args=[variable.name, action])


def _dialogs(variable: Variable, data: QueryDict | None = None) -> list[Dialog]:
    def remove(given: dict[str, Any], actor: Actor) -> str:
        variables.remove_variable(name=variable.name, actor=actor)
        return f"Removed {variable}."

    removal = Dialog(
        label="Remove",
        about=variable.name,
        text="It can be removed only if no workflow reads it.",
        url=_url(variable, "remove"),
        permission=variables.PERMISSION,
        form=Form(data),
        tone="danger",
        perform=remove,
    )
    return [_set_dialog(variable, data), removal]


@admin.register(Variable)
class VariablesAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.variables, "changelist"),
            self.route("add/", self.add, "add"),
            self.route("<slug:name>/<slug:action>/", self.act, "act"),
        ]

    def variables(self, request: HttpRequest) -> HttpResponse:
        readers = variables.readers_by_name(Actor.of(request))
        rows = [
            (
                each,
                typed_values.show_value(each.value),
                readers.get(each.name),
                allowed(request, *_dialogs(each)),
            )
            for each in Variable.objects.all()
        ]
        dialogs = allowed(request, _set_dialog(None))
        return self.page(
            request, "workflows/variables.html", "Variables", rows=rows, dialogs=dialogs
        )

    def add(self, request: HttpRequest) -> HttpResponse:
        back = reverse("admin:workflows_variable_changelist")
        return self.confirm(request, _set_dialog(None, posted(request)), back)

    def act(self, request: HttpRequest, name: str, action: str) -> HttpResponse:
        offered = _dialogs(get_object_or_404(Variable, name=name), posted(request))
        return self.choose(request, offered, reverse("admin:workflows_variable_changelist"))

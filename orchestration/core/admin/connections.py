"""The console's pages for connections to outside services."""

import json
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
from orchestration.core.admin.pauses import pause_or_resume
from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import Connection, Hold
from orchestration.core.outbound import connections

_CREDENTIALS = ["username", "header", "token_url", "scope"]


class ConnectionForm(Form):
    folded = {"rate_limit", "max_in_flight", "breaker_threshold", "owner", "soft_errors"}
    folded_label = "Limits and rules"

    def __init__(self, data: QueryDict | None, connection: Connection | None) -> None:
        super().__init__(data, initial=forms.model_to_dict(connection) if connection else {})
        self.fields.update(forms.fields_for_model(Connection, ["name", *connections.SETTINGS]))
        # So that a wrong limit is named beside its field.
        self.fields["max_in_flight"].validators = Connection.max_in_flight.field.validators
        self.fields["secret"] = forms.CharField(
            required=False,
            widget=forms.PasswordInput({"autocomplete": "new-password"}),
            help_text="The token, password, key or client secret. It is never shown again."
            + (
                " Leave it empty to keep the saved one."
                if connection and connection.sealed_secret
                else ""
            ),
        )
        self.fields["soft_errors"] = long_text(
            "Soft-error rules", help_text="Empty for the built-in ones, off, or a JSON list."
        )
        rules = connection.soft_errors if connection else []
        self.initial["soft_errors"] = (
            "off" if rules == "off" else json.dumps(rules) if rules else ""
        )
        if connection:
            del self.fields["name"]
        self.order_fields(["name", "url", "allow_private", "auth", *_CREDENTIALS, "secret"])


class TestForm(Form):
    path = forms.CharField(initial="/", help_text="Under the base URL.")


def _url(name: str, action: str) -> str:
    return reverse("admin:core_connection_act", args=[name, action])


def _settings(given: dict[str, Any]) -> dict[str, Any]:
    return given | {"soft_errors": connections.parse_soft_errors(given["soft_errors"])}


def _add_dialog(data: QueryDict | None = None) -> Dialog:
    def add(given: dict[str, Any], actor: Actor) -> str:
        return (
            f"Saved the connection {connections.add_connection(actor=actor, **_settings(given))}."
        )

    return Dialog(
        label="Add a connection",
        text="Workflows call outside services only through connections.",
        url=reverse("admin:core_connection_add"),
        permission="core.add_connection",
        form=ConnectionForm(data, None),
        tone="primary",
        perform=add,
    )


def _dialogs(connection: Connection, data: QueryDict | None = None) -> list[Dialog]:
    def test(given: dict[str, Any], actor: Actor) -> str:
        outcome = connections.try_connection(name=connection.name, actor=actor, **given)
        if not outcome.ok:
            raise Refused("not_ok", f"The read failed ({outcome.verdict}): {outcome.detail}")
        return f"{connection} answered: {outcome.detail}."

    def change(given: dict[str, Any], actor: Actor) -> str:
        connections.change_connection(name=connection.name, actor=actor, **_settings(given))
        return f"Saved the connection {connection}."

    return [
        Dialog(
            label="Test",
            text=f"Sends one GET request to {connection}.",
            url=_url(connection.name, "test"),
            permission="core.use_connection",
            form=TestForm(data),
            perform=test,
        ),
        Dialog(
            label="Edit",
            confirm="Save",
            text=f"Changes to {connection} apply from its next call.",
            url=_url(connection.name, "edit"),
            permission="core.change_connection",
            form=ConnectionForm(data, connection),
            perform=change,
        ),
    ]


@admin.register(Connection)
class ConnectionsAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.connections, "changelist"),
            self.route("add/", self.act, "add"),
            self.route("<slug:name>/<slug:action>/", self.act, "act"),
        ]

    def connections(self, request: HttpRequest) -> HttpResponse:
        paused = set(Hold.objects.values_list("scope", flat=True))
        rows = [
            {
                "connection": each,
                "paused": f"connection:{each}" in paused,
                "incident": incidents.open_for(each.subject).first() if each.opened_at else None,
                "dialogs": allowed(request, *_dialogs(each), pause_or_resume(f"connection:{each}")),
            }
            for each in Connection.objects.select_related("owner")
        ]
        dialogs = allowed(request, _add_dialog())
        return self.page(
            request, "console/connections.html", "Connections", rows=rows, dialogs=dialogs
        )

    def act(self, request: HttpRequest, name: str = "", action: str = "") -> HttpResponse:
        data = posted(request)
        dialogs = _dialogs(connections.find_connection(name), data) if name else [_add_dialog(data)]
        return self.choose(request, dialogs, reverse("admin:core_connection_changelist"))

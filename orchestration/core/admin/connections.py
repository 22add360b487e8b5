"""The console's pages for connections to outside services."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import URLPattern, reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, Pages, ReadOnlyAdmin, allowed, posted
from orchestration.core.admin.connection_forms import ConnectionForm
from orchestration.core.admin.pauses import pause_or_resume
from orchestration.core.errors import Forbidden, Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import ApiDescription, AuthKind, Connection, ConnectionType, Hold
from orchestration.core.outbound import connections, oauth_consent
from orchestration.core.outbound.openapi import documents
from orchestration.core.outbound.openapi import services as openapi

_CONSENT = "oauth_consent"  # in the session
_ADDING = {
    ConnectionType.HTTP: (
        "Add a connection",
        "Workflows call outside services only through connections.",
    ),
    ConnectionType.MAIL: ("Add a mail server", "A step sends mail through it with `email.send`."),
    ConnectionType.SQL: ("Add a database", "Steps reach it with `sql.query` and `sql.execute`."),
}
_TESTING = {
    ConnectionType.HTTP: "Sends one GET request to {}.",
    ConnectionType.MAIL: "Signs in to {}, and sends no mail.",
    ConnectionType.SQL: "Signs in to {}, and runs `SELECT 1`.",
}


class TestForm(Form):
    path = forms.CharField(initial="/", help_text="Under the base URL.")


class ImportForm(Form):
    file = forms.FileField(
        label="OpenAPI file", help_text="OpenAPI 3 or Swagger 2, as JSON or YAML, up to 32 MB."
    )


def _url(name: str, action: str) -> str:
    return reverse("admin:core_connection_act", args=[name, action])


def _list_url(name: str = "") -> str:
    return reverse("admin:core_connection_changelist", fragment=name or None)


def _add_dialog(kind: ConnectionType, data: QueryDict | None = None) -> Dialog:
    def add(given: dict[str, Any], actor: Actor) -> str:
        return f"Saved the connection {connections.add_connection(actor=actor, **given)}."

    is_http, (label, text) = kind == ConnectionType.HTTP, _ADDING[kind]
    return Dialog(
        label=label,
        text=text,
        url=reverse("admin:core_connection_add" + ("" if is_http else f"_{kind}")),
        permission="core.add_connection",
        form=ConnectionForm(data, kind),
        tone="primary" if is_http else "plain",
        perform=add,
    )


def _dialogs(
    connection: Connection, data: QueryDict | None = None, files: Any = None
) -> list[Dialog]:
    def test(given: dict[str, Any], actor: Actor) -> str:
        outcome = connections.try_connection(name=connection.name, actor=actor, **given)
        if not outcome.ok:
            raise Refused("not_ok", f"The read failed ({outcome.verdict}): {outcome.detail}")
        return f"{connection} answered: {outcome.detail}."

    def change(given: dict[str, Any], actor: Actor) -> str:
        connections.change_connection(name=connection.name, actor=actor, **given)
        return f"Saved the connection {connection}."

    def load(given: dict[str, Any], actor: Actor) -> str:
        raw, name = given["file"].read(documents.LARGEST + 1), given["file"].name
        api = openapi.import_api(connection=connection, raw=raw, name=name, actor=actor)
        return openapi.sentence(api, connection)

    is_http = connection.type == ConnectionType.HTTP
    offered = [
        Dialog(
            label="Test",
            text=_TESTING[connection.type].format(connection),
            url=_url(connection.name, "test"),
            permission="core.use_connection",
            form=TestForm(data) if is_http else Form(data),
            perform=test,
        ),
        Dialog(
            label="Edit",
            confirm="Save",
            text=f"Changes to {connection} apply from its next call.",
            url=_url(connection.name, "edit"),
            permission="core.change_connection",
            form=ConnectionForm(data, connection.type, connection),
            perform=change,
        ),
        Dialog(
            label="Import operations",
            confirm="Import",
            text=f"Steps can then call {connection} with `api`. This replaces its operations, but "
            "workflows that are published keep those that they were checked against.",
            url=reverse("admin:core_connection_import", args=[connection.name]),
            permission=openapi.PERMISSION,
            form=ImportForm(data, files=files),
            perform=load,
        ),
    ]
    return offered if is_http and not connection.reserved_for else offered[:2]


@admin.register(Connection)
class ConnectionsAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.connections, "changelist"),
            self.route("add/", partial(self.add, kind=ConnectionType.HTTP), "add"),
            self.route("add-mail/", partial(self.add, kind=ConnectionType.MAIL), "add_mail"),
            self.route("add-sql/", partial(self.add, kind=ConnectionType.SQL), "add_sql"),
            self.route("callback/", self.callback, "callback"),
            self.route("<slug:name>/connect/", self.connect, "connect"),
            self.route("<slug:name>/import/", self.act, "import"),
            self.route("<slug:name>/<slug:action>/", self.act, "act"),
        ]

    def connections(self, request: HttpRequest) -> HttpResponse:
        paused = set(Hold.objects.values_list("scope", flat=True))
        apis = {each.connection_id: each for each in ApiDescription.objects.defer("operations")}
        rows = [
            {
                "connection": each,
                "api": apis.get(each.pk),
                "needs_consent": each.auth == AuthKind.OAUTH_CODE,
                "paused": f"connection:{each}" in paused,
                "incident": incidents.open_for(each.subject).first() if each.opened_at else None,
                "dialogs": allowed(
                    request, *_dialogs(each), pause_or_resume(request, f"connection:{each}")
                ),
            }
            for each in self.get_queryset(request).select_related("owner")
        ]
        return self.page(
            request,
            "console/connections.html",
            "Connections",
            rows=rows,
            dialogs=allowed(request, *map(_add_dialog, ConnectionType)),
            callback=oauth_consent.callback_url(),
        )

    def add(self, request: HttpRequest, kind: ConnectionType) -> HttpResponse:
        return self.confirm(request, _add_dialog(kind, posted(request)), _list_url())

    def act(self, request: HttpRequest, name: str, action: str = "") -> HttpResponse:
        dialogs = _dialogs(
            connections.find_connection(name),
            posted(request),
            request.FILES or None,
        )
        return self.choose(request, dialogs, _list_url())

    def connect(self, request: HttpRequest, name: str) -> HttpResponse:
        """A link and not a form, since our pages' forms may not lead to another site."""
        connection = connections.find_connection(name)
        with _shown(request):
            url, request.session[_CONSENT] = oauth_consent.begin(connection, Actor.of(request))
            return redirect(url)
        return redirect(_list_url(name))

    def callback(self, request: HttpRequest) -> HttpResponse:
        with _shown(request):
            pending = request.session.get(_CONSENT)
            connection = oauth_consent.finish(pending, request.GET.dict(), Actor.of(request))
            del request.session[_CONSENT]
            messages.success(request, f"{connection} is connected.")
        return redirect(_list_url())


@contextmanager
def _shown(request: HttpRequest) -> Iterator[None]:
    """A refusal becomes a message."""
    try:
        yield
    except Forbidden:
        raise
    except Refused as refusal:
        messages.error(request, refusal.detail)

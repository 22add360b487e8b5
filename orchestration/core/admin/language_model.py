"""The console's page that sets up and tests the language model."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import URLPattern, reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, Pages, ReadOnlyAdmin, allowed, posted
from orchestration.core.models import LanguageModel
from orchestration.core.outbound import language_model
from orchestration.core.util.words import shorten


def _dialogs(data: QueryDict | None = None) -> list[Dialog]:
    def choose(given: dict[str, Any], actor: Actor) -> str:
        name, connection = given["name"], given["connection"].name
        return f"Saved {language_model.choose(connection=connection, name=name, actor=actor)}."

    def test(given: dict[str, Any], actor: Actor) -> str:
        return f"It answered: {shorten(language_model.try_model(actor=actor))}"

    def clear(given: dict[str, Any], actor: Actor) -> str:
        language_model.clear(actor=actor)
        return "No model is used now."

    def url(action: str) -> str:
        return reverse("admin:core_languagemodel_act", args=[action])

    model = language_model.current()
    form = Form(data, initial=forms.model_to_dict(model) if model else {})
    form.fields.update(forms.fields_for_model(LanguageModel, ["connection", "name"]))
    dialogs = [
        Dialog(
            label="Choose a model",
            confirm="Save",
            text="What it is asked about, such as a contact's messages, is sent to its server.",
            url=url("choose"),
            permission=language_model.PERMISSION,
            form=form,
            tone="primary",
            perform=choose,
        ),
        Dialog(
            label="Test",
            text="Asks it one short question.",
            url=url("test"),
            permission=language_model.ACTION.permission,
            form=Form(data),
            perform=test,
        ),
        Dialog(
            label="Stop using it",
            text="People are asked instead.",
            url=url("clear"),
            permission=language_model.PERMISSION,
            form=Form(data),
            tone="danger",
            perform=clear,
        ),
    ]
    return dialogs if model else dialogs[:1]


@admin.register(LanguageModel)
class LanguageModelAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.show, "changelist"),
            self.route("<slug:action>/", self.act, "act"),
        ]

    def show(self, request: HttpRequest) -> HttpResponse:
        return self.page(
            request,
            "console/language_model.html",
            "Language model",
            model=self.get_queryset(request).first(),
            dialogs=allowed(request, *_dialogs()),
        )

    def act(self, request: HttpRequest, action: str) -> HttpResponse:
        back = reverse("admin:core_languagemodel_changelist")
        return self.choose(request, _dialogs(posted(request)), back)

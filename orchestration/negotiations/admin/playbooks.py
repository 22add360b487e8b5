"""The console's pages for playbooks: their settings and their message templates."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.text import slugify
from pydantic import ValidationError

from orchestration.core.actors import Actor
from orchestration.core.admin.base import (
    Dialog,
    Form,
    Pages,
    ReadOnlyAdmin,
    allowed,
    long_text,
    posted,
    visible,
)
from orchestration.negotiations import playbooks
from orchestration.negotiations.models import Account, Playbook
from orchestration.negotiations.speech import templates
from orchestration.negotiations.speech.languages import language_code
from orchestration.negotiations.speech.templates import LANGUAGES
from orchestration.negotiations.terms import Terms

# Each section runs from this field to the next section's.
SECTIONS = {
    "Objectives": "trade_over",
    "Follow-ups": "most_follow_ups",
    "Messages": "default_language",
    "Consulting": "consult_delay",
    "Pace and errors": "decisions_per_window",
    "Inventories and prices": "game",
}


def _names(section: str) -> list[str]:
    names = list(Terms.model_fields)
    starts = [names.index(first) for first in SECTIONS.values()]
    start = names.index(SECTIONS[section])
    return names[start : min((each for each in starts if each > start), default=None)]


def rows(playbook: Playbook, section: str) -> list[tuple[str | None, str]]:
    saved = playbook.terms.model_dump(mode="json")
    return [(Terms.model_fields[name].title, _shown(name, saved[name])) for name in _names(section)]


def _shown(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return LANGUAGES[value] if name == "default_language" else str(value) or "None"


class SectionForm(Form):
    def __init__(self, data: QueryDict | None, playbook: Playbook, section: str) -> None:
        super().__init__(data, initial=playbook.terms.model_dump(mode="json"))
        for name in _names(section):
            about = Terms.model_fields[name]
            label, hint = about.title or name, about.description or ""
            if about.annotation is bool:
                self.fields[name] = forms.BooleanField(label=label, help_text=hint, required=False)
            elif name == "default_language":
                self.fields[name] = forms.ChoiceField(label=label, choices=LANGUAGES.items())
            elif name == "guidance":
                self.fields[name] = long_text(label, rows=4, max_length=4000)
            else:
                self.fields[name] = forms.CharField(label=label, help_text=hint, required=False)

    def clean(self) -> dict[str, Any]:
        try:
            Terms.model_validate(self.cleaned_data)
        except ValidationError as error:
            for fault in error.errors():
                said = fault["msg"].removeprefix("Value error, ").rstrip(".")
                self.add_error(str(fault["loc"][0]), f"{said[0].upper()}{said[1:]}.")
        return self.cleaned_data


def dialog(playbook: Playbook, section: str, data: QueryDict | None = None) -> Dialog:
    def save(given: dict[str, Any], actor: Actor) -> str:
        playbooks.change_playbook(name=playbook.name, changes=given, actor=actor)
        return f"Saved the playbook {playbook}."

    return Dialog(
        label="Edit",
        confirm="Save",
        about=section,
        text="Each negotiation follows the change from its next decision.",
        url=reverse("admin:negotiations_playbook_edit", args=[playbook.name, slugify(section)]),
        permission=playbooks.PERMISSION,
        form=SectionForm(data, playbook, section),
        perform=save,
    )


class CopyForm(Form):
    name = forms.SlugField(max_length=50)
    original = forms.ModelChoiceField(Playbook.objects.all(), empty_label=None, label="Copy of")


def _add_dialog(data: QueryDict | None = None) -> Dialog:
    def add(given: dict[str, Any], actor: Actor) -> HttpResponse:
        name, original = given["name"], given["original"].name
        return redirect(playbooks.copy_playbook(name=name, original=original, actor=actor))

    return Dialog(
        label="Add a playbook",
        text="It starts as a copy. An account uses it once you choose it there.",
        url=reverse("admin:negotiations_playbook_add"),
        permission=playbooks.PERMISSION,
        form=CopyForm(data),
        tone="primary",
        perform=add,
    )


@admin.register(Playbook)
class PlaybooksAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.playbooks, "changelist"),
            self.route("+/", self.add, "add"),
            self.route("<slug:name>/", self.playbook, "change"),
            self.route("<slug:name>/settings/<slug:section>/", self.edit, "edit"),
            self.route("<slug:name>/templates/", self.templates, "templates"),
            self.route("<slug:name>/templates/<slug:template>/<slug:language>/", self.text, "text"),
        ]

    def playbooks(self, request: HttpRequest) -> HttpResponse:
        users = Prefetch("accounts", visible(request, Account.objects.all()))
        return self.page(
            request,
            "negotiations/playbooks.html",
            "Playbooks",
            playbooks=Playbook.objects.prefetch_related(users),
            dialogs=allowed(request, _add_dialog()),
        )

    def add(self, request: HttpRequest) -> HttpResponse:
        back = reverse("admin:negotiations_playbook_changelist")
        return self.confirm(request, _add_dialog(posted(request)), back)

    def playbook(self, request: HttpRequest, name: str) -> HttpResponse:
        playbook = playbooks.find_playbook(name)
        sections = [
            {
                "title": title,
                "rows": rows(playbook, title),
                "dialogs": allowed(request, dialog(playbook, title)),
            }
            for title in SECTIONS
        ]
        page = "negotiations/playbook.html"
        return self.page(request, page, f"Playbook {name}", playbook=playbook, sections=sections)

    def edit(self, request: HttpRequest, name: str, section: str) -> HttpResponse:
        playbook, data = playbooks.find_playbook(name), posted(request)
        dialogs = [dialog(playbook, each, data) for each in SECTIONS]
        return self.choose(request, dialogs, playbook.get_absolute_url())

    def templates(self, request: HttpRequest, name: str) -> HttpResponse:
        playbook = playbooks.find_playbook(name)
        asked = request.GET.get("language", "")
        language = language_code(asked) or playbook.terms.default_language
        own = set(playbook.templates.values_list("name", "language"))
        codes = [*templates.LANGUAGES, *sorted({code for _, code in own} | {language})]
        rows = [
            {
                "name": template,
                "when": when,
                "text": playbooks.text_of(playbook, template, language),
                "edited": (template, language) in own,
            }
            for template, when in templates.NAMES.items()
        ]
        return self.page(
            request,
            "negotiations/templates.html",
            f"Playbook {name}",
            playbook=playbook,
            language=language,
            unrecognised=asked if asked and not language_code(asked) else "",
            is_shipped=language in templates.LANGUAGES,
            languages={code: templates.LANGUAGES.get(code, code) for code in codes},
            rows=rows,
        )

    def text(self, request: HttpRequest, name: str, template: str, language: str) -> HttpResponse:
        """Previews on every POST, and saves only on request."""
        playbook, actor = playbooks.find_playbook(name), Actor.of(request)
        playbooks.require_template(template, language)
        back = (
            f"{reverse('admin:negotiations_playbook_templates', args=[name])}?language={language}"
        )
        text, button = playbooks.text_of(playbook, template, language), request.POST.get("button")
        if request.method == "POST":
            actor.require(playbooks.PERMISSION)
            text = request.POST.get("text", "").replace("\r\n", "\n")
        faults = playbooks.faults(playbook, template, text)
        if button == "restore" or (button == "save" and not faults):
            kept = text if button == "save" else None
            playbooks.set_template(
                name=name, template=template, language=language, text=kept, actor=actor
            )
            messages.success(request, f"Saved {template}. Messages queued from now on use it.")
            return redirect(back)
        return self.page(
            request,
            "negotiations/template.html",
            f"Template {template} ({templates.LANGUAGES.get(language, language)})",
            when=templates.NAMES[template],
            text=text,
            faults=faults,
            preview=playbooks.preview(playbook, template, language, text),
            placeholders=templates.PLACEHOLDERS,
            edited=playbook.templates.filter(name=template, language=language).exists(),
            may_edit=actor.may(playbooks.PERMISSION),
            back=back,
        )

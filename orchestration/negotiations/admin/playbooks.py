from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import URLPattern, reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, Pages, ReadOnlyAdmin, allowed, posted
from orchestration.negotiations import playbooks, wording
from orchestration.negotiations.admin import playbook_forms
from orchestration.negotiations.language_codes import language_code
from orchestration.negotiations.models import Playbook
from orchestration.negotiations.speech import templates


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
        return self.page(
            request,
            "negotiations/playbooks.html",
            "Playbooks",
            playbooks=Playbook.objects.prefetch_related("accounts"),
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
                "rows": playbook_forms.rows(playbook, title),
                "dialogs": allowed(request, playbook_forms.dialog(playbook, title)),
            }
            for title in playbook_forms.SECTIONS
        ]
        page = "negotiations/playbook.html"
        return self.page(request, page, f"Playbook {name}", playbook=playbook, sections=sections)

    def edit(self, request: HttpRequest, name: str, section: str) -> HttpResponse:
        playbook, data = playbooks.find_playbook(name), posted(request)
        dialogs = [playbook_forms.dialog(playbook, each, data) for each in playbook_forms.SECTIONS]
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
                "text": wording.text_of(playbook, template, language),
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
        text, wish = wording.text_of(playbook, template, language), request.POST.get("wish")
        if request.method == "POST":
            actor.require(playbooks.PERMISSION)
            text = request.POST.get("text", "").replace("\r\n", "\n")
        faults = playbooks.faults(playbook, template, text)
        if wish == "restore" or (wish == "save" and not faults):
            kept = text if wish == "save" else None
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
            preview=wording.preview(playbook, template, language, text),
            placeholders=templates.PLACEHOLDERS,
            edited=playbook.templates.filter(name=template, language=language).exists(),
            may_edit=actor.may(playbooks.PERMISSION),
            back=back,
        )

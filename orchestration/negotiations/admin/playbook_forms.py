"""A playbook's settings as tables and forms, made from the fields of `Terms`."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse
from django.utils.text import slugify
from pydantic import ValidationError

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, long_text
from orchestration.negotiations import playbooks
from orchestration.negotiations.models import Playbook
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

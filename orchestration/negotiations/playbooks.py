"""Adds and edits playbooks, and fills their message templates in."""

import re
from collections.abc import Mapping
from typing import Any

from django.db import transaction

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, NotFound, Refused, read
from orchestration.core.people import audit
from orchestration.negotiations.models import DEFAULT_PLAYBOOK, Negotiation, Playbook
from orchestration.negotiations.speech import fairness, templates
from orchestration.negotiations.speech.languages import language_code
from orchestration.negotiations.steam import ids
from orchestration.negotiations.terms import Terms

SAMPLE = {
    "contact": "(their name)",
    "account": "our-account",
    "base_account": "our-base-account",
    "base_link": ids.profile_url("76561202200000902"),
}
PERMISSION = "negotiations.change_playbook"


def text_of(playbook: Playbook, name: str, language: str) -> str:
    """The playbook's own text or the shipped one, in this language or else in the default."""
    if name not in templates.NAMES:  # a follow-up past the last that has a text
        name = max(each for each in templates.NAMES if each[:-1] == name[:-1])
    if own := playbook.templates.filter(name=name, language=language).first():
        return own.text
    if language in templates.LANGUAGES:
        return templates.shipped(name, language)
    return text_of(playbook, name, playbook.terms.default_language)


def compose(negotiation: Negotiation, name: str) -> str:
    values = {
        "contact": fairness.safe_name(negotiation.contact.name),
        "account": negotiation.account.name,
    }
    if base := negotiation.base:
        values |= {"base_account": base.name, "base_link": ids.profile_url(base.steam_id)}
    language = negotiation.language or negotiation.contact.language
    return templates.render(text_of(negotiation.account.playbook, name, language), values)


def preview(playbook: Playbook, name: str, language: str, text: str) -> str:
    """As a contact would get it, with the notice if it can open a negotiation."""
    parts = [text]
    if name == "notice":
        parts.insert(0, text_of(playbook, "trade_initiation_match", language))
    elif not name.startswith("follow_up_"):
        parts.append(text_of(playbook, "notice", language))
    return "\n\n".join(templates.render(part, SAMPLE) for part in parts)


def find_playbook(name: str) -> Playbook:
    if playbook := Playbook.objects.filter(name=name).first():
        return playbook
    raise NotFound("unknown_playbook", f"There is no playbook named {name!r}.")


@transaction.atomic
def copy_playbook(*, name: str, actor: Actor, original: str = DEFAULT_PLAYBOOK) -> Playbook:
    actor.require(PERMISSION)
    if not re.fullmatch(r"[a-z0-9_-]{1,50}", name):
        raise Invalid("bad_name", "A playbook's name is up to 50 of a-z, 0-9, - or _.")
    source = find_playbook(original)
    playbook, new = Playbook.objects.get_or_create(
        name=name, defaults={"settings": source.settings}
    )
    if not new:
        raise Refused("exists", f"There is already a playbook named {name}.")
    for template in source.templates.values("name", "language", "text"):
        playbook.templates.create(**template)
    audit.record("playbook.added", subject=playbook.subject, actor=actor, before=source)
    return playbook


@transaction.atomic
def change_playbook(*, name: str, changes: Mapping[str, Any], actor: Actor) -> Playbook:
    playbook = _lock(name, actor)
    before = playbook.terms.model_dump(mode="json")
    playbook.terms = read(Terms, before | dict(changes))
    playbook.settings = playbook.terms.model_dump(mode="json")
    in_use = [("redirect_to_base", "en"), *playbook.templates.values_list("name", "language")]
    for template, language in in_use:
        if found := faults(playbook, template, text_of(playbook, template, language)):
            raise Invalid("bad_template", f"That would break {template} ({language}). {found[0]}")
    playbook.save()
    for key, value in playbook.settings.items():
        if value != before[key]:
            audit.record(
                "playbook.changed",
                subject=playbook.subject,
                actor=actor,
                before=f"{key}={before[key]}",
                after=f"{key}={value}",
            )
    return playbook


def faults(playbook: Playbook, template: str, text: str) -> list[str]:
    return templates.faults(template, text) or fairness.faults(
        templates.render(text, SAMPLE), playbook.terms.allowed_hosts
    )


def require_template(template: str, language: str) -> None:
    if template not in templates.NAMES:
        raise NotFound("unknown_template", f"There is no template named {template!r}.")
    if language_code(language) != language:
        raise NotFound("unknown_language", f"{language!r} is not a language code, such as fr.")


@transaction.atomic
def set_template(
    *, name: str, template: str, language: str, text: str | None, actor: Actor
) -> None:
    """With no text, the shipped wording applies again."""
    playbook = _lock(name, actor)
    require_template(template, language)
    if text is None:
        playbook.templates.filter(name=template, language=language).delete()
    else:
        text = text.replace("\r\n", "\n").strip()
        if found := faults(playbook, template, text):
            raise Invalid("bad_template", " ".join(found))
        playbook.templates.update_or_create(
            name=template, language=language, defaults={"text": text}
        )
    audit.record(
        "playbook.reworded",
        subject=playbook.subject,
        actor=actor,
        after=f"{template} ({language})",
        reason=text or "The shipped text was restored.",
    )


def _lock(name: str, actor: Actor) -> Playbook:
    actor.require(PERMISSION)
    return Playbook.objects.select_for_update(no_key=True).get(pk=find_playbook(name).pk)

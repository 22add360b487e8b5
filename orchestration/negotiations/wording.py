"""Chooses a template's text, and fills it in."""

from orchestration.negotiations.models import Negotiation, Playbook
from orchestration.negotiations.speech import fairness, templates
from orchestration.negotiations.steam import ids

SAMPLE = {
    "contact": "(their name)",
    "account": "our-account",
    "base_account": "our-base-account",
    "base_link": ids.profile_url("76561202200000902"),
}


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

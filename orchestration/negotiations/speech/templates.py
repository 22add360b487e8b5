"""The message templates: their names, the shipped texts, and what an edit must keep."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import yaml

from orchestration.negotiations.speech.stops import asks_to_stop
from orchestration.negotiations.speech.words import any_of, clauses, gap

MOST_CHARACTERS = 1000

LANGUAGES: dict[str, str] = {
    "en": "English",
    "es": "Spanish",
    "pt": "Portuguese",
    "de": "German",
    "ru": "Russian",
}

_TOPICS = {
    "private_inventory": "a private inventory",
    "gift_request": "a gift request",
    "trade": "a trade",
    "redirect": "the move to a base account",
}
_TURNS = {1: "The first reminder", 2: "The second reminder", 3: "The third or any later reminder"}

NAMES: dict[str, str] = {
    "notice": "Added to the first message of every negotiation.",
    "ask_open_inventory": "Sent first when the contact's inventory is private.",
    "request_cases_as_gift": "Sent first to a reserve contact whose cases are worth little.",
    "request_skins_as_gift": "Sent first to a reserve contact whose items are worth little.",
    "trade_initiation_match": "Sent first to a match with enough to trade.",
    "trade_initiation_reserve_pipeline": "Sent first to a reserve contact with enough to trade.",
    "redirect_to_base": "Sent when our account holds too little and a base account suits.",
    **{
        f"follow_up_{topic}_{number}": f"{turn} about {subject}."
        for topic, subject in _TOPICS.items()
        for number, turn in _TURNS.items()
    },
}

PLACEHOLDERS: dict[str, str] = {
    "contact": "The contact's display name, which may be empty.",
    "account": "The name of our account that sends the message.",
    "base_account": "The name of the base account. Only in redirect templates.",
    "base_link": "The link to the base account's profile. Only in redirect templates.",
}

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_OPENING_CONTACT = re.compile(r"(^|[.!?] |\n)\{contact\}[,:!]? *(\w?)")
_LATER_CONTACT = re.compile(r", ?\{contact\}(?=[,.!?:]|$)| ?\{contact\}", re.MULTILINE)

_AUTOMATED = r"(?:automat\w+|(?:chat|ro)?bot|robo|автомат\w+|(?:ро)?бот(?:ом|а)?)"  # noqa: RUF001
_SAYS_AUTOMATED = any_of(_AUTOMATED)
_DENIES_AUTOMATED = any_of(rf"(?:not|isnt|arent|no|nao|nicht|kein\w*|не){gap(2)}{_AUTOMATED}")
_QUOTED = re.compile(r"[\"“„«']([^\"“”„«»']{1,40})[\"“”»']")
_TOLD_TO_SEND = re.compile(
    r"\b(?:reply|answer|send|type|write|say|text|respond\w*|escrib\w+|escrev\w+|envi\w+|digit\w+"
    r"|di|diga|antwort\w*|schreib\w*|sende|ответ\w+|напиши\w*|отправ\w+)"
    r"(?: (?:with|us|con|com|mit|uns|einfach|нам|the word|la palabra|a palavra|словом?)){0,3}"
    r" (?=(\w+))"
)


def shipped(name: str, language: str) -> str:
    return _shipped_in(language)[name]


def render(text: str, values: Mapping[str, str]) -> str:
    """Fills each placeholder once, so braces in a contact's name stay as they are."""
    if not values.get("contact", "").strip():
        text = _OPENING_CONTACT.sub(lambda found: found[1] + found[2].upper(), text)
        text = _LATER_CONTACT.sub("", text)
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text).strip()


def faults(name: str, text: str) -> list[str]:
    """What is wrong with an edited template. `fairness.faults` judges what it says."""
    if not text.strip():
        return ["The text is blank."]
    if len(text) > MOST_CHARACTERS:
        return [f"The text has {len(text):,} characters; the most is {MOST_CHARACTERS:,}."]
    found = _placeholder_faults(name, text)
    if name == "redirect_to_base" and "{base_link}" not in text:
        found.append("It must contain {base_link}, or the contact cannot find the base account.")
    if name == "notice":
        if not _says_automated(text):
            found.append("The notice must say that the message is automated.")
        if not _names_a_stop_word(text):
            found.append('The notice must name a word that stops contact, as in: Reply "stop".')
    return found


@cache
def _shipped_in(language: str) -> dict[str, str]:
    if language not in LANGUAGES:
        raise KeyError(language)
    source = files("orchestration.negotiations.speech") / "shipped" / f"{language}.yaml"
    return dict(yaml.safe_load(source.read_text(encoding="utf-8")))


def _placeholder_faults(name: str, text: str) -> list[str]:
    is_redirect = name.startswith(("redirect_to_base", "follow_up_redirect_"))
    allowed = [each for each in PLACEHOLDERS if is_redirect or not each.startswith("base_")]
    advice = "Use only " + ", ".join(f"{{{each}}}" for each in allowed) + "."
    found = []
    for used in dict.fromkeys(_PLACEHOLDER.findall(text)):
        if used not in PLACEHOLDERS:
            found.append(f"{{{used}}} is not a placeholder. {advice}")
        elif used not in allowed:
            found.append(f"{{{used}}} works only in redirect templates. {advice}")
    if {"{", "}"} & set(_PLACEHOLDER.sub("", text)):
        found.append(f"A brace is not part of a placeholder. {advice}")
    return found


def _says_automated(text: str) -> bool:
    parts = clauses(text)
    return any(map(_SAYS_AUTOMATED.search, parts)) and not any(map(_DENIES_AUTOMATED.search, parts))


def _names_a_stop_word(text: str) -> bool:
    """Only the word to send counts: 'Reply "quiet" to stop' names one that would not work."""
    named = _QUOTED.findall(text) + _TOLD_TO_SEND.findall(" ".join(clauses(text)))
    # A bare "para" after the verb is the preposition: "Responde para salir".
    return any(asks_to_stop(word) for word in named if word != "para")

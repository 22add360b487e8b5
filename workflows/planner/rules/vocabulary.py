"""Loads `vocabulary.toml`, and gives the meaning of a phrase that was found in a question."""

import re
import tomllib
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache
from importlib.resources import files

from orchestration.core.util.durations import parse_duration
from workflows.planner.site_words import Meaning
from workflows.planner.wording import is_korean

TABLES = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
NOW = "now"
# The kinds of token whose value is the meanings that they can have.
NOUNS = ("subject", "field", "of", "name")
MEANINGFUL = (*NOUNS, "choice", "begun", "measure", "rate", "bound", "limit")
_NO_TOKENS = ("endings", "person", "rewrites", "synonyms", "arithmetic", "parts")
_MONTHS = [name[:3] for name in TABLES["parts"]["month_in_full"].split("|")]
_SYNONYMS = {
    word: meant
    for words, meanings in TABLES["synonyms"].items()
    for word, meant in zip(words.split(), meanings.split(), strict=True)
}


@cache
def expanded(pattern: str) -> str:
    """With each `<part>` written out. It is for our own phrases, and never a site's names."""
    return re.sub(r"<(\w+)>", lambda name: expanded(TABLES["parts"][name[1]]), pattern)


def patterns(phrases: str) -> Iterator[str]:
    """One for each alternative, so that the longest can win."""
    for each in re.findall(r"(?:\((?:[^()]|\([^()]*\))*\)|[^|(])+", phrases.replace("\n", "")):
        yield each.replace(" ", r"\s*" if is_korean(each) else r"[\s_.-]+")


def meaning(key: str) -> Meaning:
    return dict(part.partition("=")[::2] for part in key.split())


@cache
def phrases(*, endings: bool) -> list[tuple[re.Pattern[str], str, str]]:
    """Each with its kind of token, and its key."""
    tables = [(kind, table) for kind, table in TABLES.items() if kind not in _NO_TOKENS]
    return [
        (re.compile(expanded(pattern)), kind, key)
        for kind, table in [*tables, *(TABLES["endings"].items() if endings else ())]
        for key, written in table.items()
        for pattern in patterns(written)
    ]


def read(found: re.Match[str], kind: str, key: str, today: date) -> Meaning | str:
    filled = key.format("", *(_SYNONYMS.get(each, each) for each in found.groups("")))
    if kind == "period":
        return _period(filled, today)
    if kind == "bound":
        return _bound(meaning(filled.replace(",", "")), found[0])
    return meaning(filled) if kind in MEANINGFUL else filled


def _period(text: str, today: date) -> str:
    """A date with no year is the latest such date that is not far ahead."""
    if time := re.fullmatch(r"([0-9]+):([0-9]*)([ap]?)", text):
        hour = int(time[1]) % 12 + 12 * (time[3] == "p") if time[3] else int(time[1])
        return f"{hour:02}:{time[2] or '00'}"
    if "/" not in text:
        return text
    year, name, day = text.split("/")
    month = int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1
    soon = today + timedelta(days=16)
    guess = soon.year - ((month, int(day or 1)) > (soon.month, soon.day))
    return f"{year or guess}-{month:02}" + (f"-{int(day):02}" if day else "")


def _bound(said: Meaning, text: str) -> Meaning:
    bound = {"test": said["test"], "edge": said["edge"]}
    if said["span"]:
        seconds = parse_duration(f"{said['edge']} {said['span']}").total_seconds()
        bound |= {"edge": str(seconds), "unit": "age" if "older" in text else "duration"}
    return bound | ({"dollars": ""} if re.search(r"\$|dollars", text) else {})

"""Parses YAML or JSON text into a flat stream of events, each with its line."""

import enum
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import yaml as libyaml
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from orchestration.core.util.values import MAX_NESTING
from orchestration.core.util.words import shorten
from workflows.language.findings import Unusable

QUOTE_THE_PLACEHOLDER = 'Put the whole value in quotes, like "{{ input.id }}".'


class Kind(enum.Enum):
    MAPPING = enum.auto()
    LIST = enum.auto()
    CLOSE = enum.auto()
    TEXT = enum.auto()
    BARE = enum.auto()  # unquoted, so it may be a number, a boolean or null
    ALIAS = enum.auto()


class Event(NamedTuple):
    kind: Kind
    line: int
    text: str = ""
    anchor: str | None = None
    tag: str | None = None


# A comment counts, so that it is refused as JSON and not misread as YAML.
_JSON_OPENING = re.compile(r'[\s\[]*+(?:\{\s*"|\{?\s*+/[/*])')
_JSON_TOKEN = re.compile(r'"(?:[^"\\]+|\\.)*+"|[{}\[\]\n]|[^\s{}\[\],:"]+')
_JSON_MARKS = {"{": Kind.MAPPING, "[": Kind.LIST, "}": Kind.CLOSE, "]": Kind.CLOSE}
_YAML_KINDS = {
    "MappingStartEvent": Kind.MAPPING,
    "SequenceStartEvent": Kind.LIST,
    "MappingEndEvent": Kind.CLOSE,
    "SequenceEndEvent": Kind.CLOSE,
    "ScalarEvent": Kind.TEXT,
    "AliasEvent": Kind.ALIAS,
}
_QUOTED_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*'|\s#.*""")
# What to say, by what the faulty line holds outside quotes.
_YAML_HINTS = {
    r"^```": "Remove the ``` lines around the workflow.",
    r"\{\{": QUOTE_THE_PLACEHOLDER,
    r"^ *\t": "Indent with spaces, not tabs.",
    r"^[^{\[]*: .*: |: +[@`%]": "Put the whole value in quotes.",
    r"""^[^{\[]*: +'' *\S|[{,] *\w+: [^,{}\[\]]*\w\[""": "Put the whole value in quotes.",
}


def is_json(source: str) -> bool:
    return _JSON_OPENING.match(source) is not None


def read_events(source: str) -> list[Event]:
    """Raises Unusable for text that is neither format, or is nested too deeply."""
    if is_json(source):
        return _within_nesting(_json_events(source))
    if libyaml.__with_libyaml__:
        # It is forty times as fast, but knows only YAML 1.1: what it refuses gets a second look.
        try:
            return _within_nesting(_yaml_events(libyaml.parse(source, libyaml.CBaseLoader)))
        except (libyaml.YAMLError, UnicodeError):
            pass
    return _within_nesting(_portable_yaml_events(source))


def _within_nesting(events: Iterable[Event]) -> list[Event]:
    kept, depth = [], 0
    for event in events:
        depth += (event.kind in (Kind.MAPPING, Kind.LIST)) - (event.kind is Kind.CLOSE)
        if depth > MAX_NESTING:
            raise Unusable(
                "invalid",
                event.line,
                f"The file is nested deeper than the limit of {MAX_NESTING} levels.",
                "Flatten this value, or pass it in the run's input.",
            )
        kept.append(event)
    return kept


def _json_events(source: str) -> Iterator[Event]:
    try:
        json.loads(source, parse_int=str)
    except json.JSONDecodeError as error:
        raise Unusable(
            "unreadable",
            error.lineno,
            f"This is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}.",
            "Check the commas, quotes and brackets here and on the line before. "
            "JSON allows no comments, and no comma after the last item.",
        ) from error
    except RecursionError:
        pass  # it is valid as far as the nesting limit, where the caller stops
    line = 1
    for found in _JSON_TOKEN.finditer(source):
        token = found[0]
        if token == "\n":
            line += 1
        elif token in _JSON_MARKS:
            yield Event(_JSON_MARKS[token], line)
        elif token.startswith('"'):
            yield Event(Kind.TEXT, line, json.loads(token) if "\\" in token else token[1:-1])
        else:
            # JSON has no other bare words, and YAML's spelling lets one rule refuse both.
            yield Event(Kind.BARE, line, token.replace("NaN", ".nan").replace("Infinity", ".inf"))


def _yaml_events(parsed: Iterable[Any]) -> Iterator[Event]:
    for event in parsed:
        kind = _YAML_KINDS.get(type(event).__name__)
        if kind is None:
            continue
        if kind is Kind.TEXT and not event.style:
            kind = Kind.BARE
        yield Event(
            kind,
            event.start_mark.line + 1,
            getattr(event, "value", ""),
            getattr(event, "anchor", None),
            getattr(event, "tag", None),
        )


def _portable_yaml_events(source: str) -> Iterator[Event]:
    line = 1
    try:
        for event in _yaml_events(YAML(typ="safe", pure=True).parse(source)):
            line = event.line
            yield event
    except ReaderError as error:
        character = ord(source[error.position])
        what = "a NUL character" if character == 0 else f"the character U+{character:04X}"
        line = source.count("\n", 0, error.position) + 1
        raise Unusable("unreadable", line, f"YAML cannot hold {what}.", "Delete it.") from error
    except MarkedYAMLError as error:
        raise _syntax_error(source, error) from error
    # The parser lets these out for a bad \U escape or %YAML line.
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        fix = "Check the escapes and directives on this line and the next."
        raise Unusable("unreadable", line, "This is not valid YAML.", fix) from error


def _syntax_error(source: str, error: MarkedYAMLError) -> Unusable:
    lines = source.removesuffix("\n").split("\n")
    marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark] or [0]
    # An unclosed quote or bracket is noticed late; the fault is where it was opened.
    if re.search("quoted scalar|flow|simple key", error.context or ""):
        marks.reverse()
    index = min(marks[0], len(lines) - 1)
    for near in range(max(index - 1, 0), index + 1):
        if re.search("^ *\xa0|:\xa0", lines[near]):
            message = "This line has a no-break space, which YAML does not take for a space."
            return Unusable("unreadable", near + 1, message, "Type its spaces again.")
    unquoted = _QUOTED_OR_COMMENT.sub("''", shorten(lines[index], 500))
    fix = next(
        (hint for sign, hint in _YAML_HINTS.items() if re.search(sign, unquoted)),
        "Check the indentation, quotes and brackets here and on the line before.",
    )
    problem = shorten(", ".join(filter(None, (error.context, error.problem))))
    return Unusable("unreadable", index + 1, f"This is not valid YAML: {problem}.", fix)

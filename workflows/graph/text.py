"""Measures and wraps the text in a diagram's boxes, with no font at hand."""

import re
import unicodedata
from functools import lru_cache

ELLIPSIS = "…"
# Bounds the work on huge texts, and on those made of characters that have no width.
_MOST_CHARACTERS_PER_LINE = 80
_BREAK_AFTER = "._/-,@"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

# In ems, for Inter, rounded up so that a fallback font fits too.
_ASCII_WIDTHS = {
    character: ems
    for ems, characters in {
        0.29: " ijlI.,:;'|!",
        0.40: 'frt()[]/\\`"',
        0.50: "-{}*_",
        0.60: "abcdeghknopqsuvxyz?",
        0.65: "0123456789EFJLPSTYZ$",
        0.76: "ABCDGHKNOQRUVX=<>+#&~^",
        0.90: "mwM",
        1.00: "W@%",
    }.items()
    for character in characters
}


def escape(text: str) -> str:
    """Safe as content or in a double-quoted attribute, in both HTML and XML."""
    text = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", text)
    for character, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ('"', "&quot;")):
        text = text.replace(character, entity)
    return text


def width_of(text: str, size: float) -> float:
    return size * sum(map(_ems, text))


def wrap(text: str, *, size: float, width: float, most_lines: int) -> list[str]:
    """Lines that fit the width; the last ends in an ellipsis if text was left out."""
    rest, lines = " ".join(text.split()), list[str]()
    while rest:
        end = _fitting(rest, width / size)
        if end == len(rest):
            return [*lines, rest]
        if len(lines) + 1 == most_lines:
            end = _fitting(rest, width / size - _ems(ELLIPSIS))
            return [*lines, rest[:end].rstrip(" .") + ELLIPSIS]
        end = _best_break(rest, end)
        lines.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return lines


def _fitting(text: str, room: float) -> int:
    head = text[:_MOST_CHARACTERS_PER_LINE]
    for index, character in enumerate(head):
        room -= _ems(character)
        if room < 0:
            return max(index, 1)
    return len(head)


def _best_break(text: str, end: int) -> int:
    after_mark = max(text.rfind(mark, 0, end) for mark in _BREAK_AFTER) + 1
    for position in (text.rfind(" ", 0, end + 1), after_mark):
        if position > end // 4:
            return position
    return end


@lru_cache(maxsize=4096)
def _ems(character: str) -> float:
    if character in _ASCII_WIDTHS:
        return _ASCII_WIDTHS[character]
    category = unicodedata.category(character)
    if category in ("Mn", "Me", "Cf"):
        return 0
    if category == "So":  # emoji are wider than they are tall
        return 1.3
    if unicodedata.east_asian_width(character) in "WF" or not character.isalpha():
        return 1.02
    return 0.85 if character.isupper() else 0.7

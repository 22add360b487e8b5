"""Writes values as new YAML, in the style of the shipped examples."""

import json
import re
from typing import Any

from orchestration.core.util import exact_json
from workflows.language.document import read_document

LONGEST_INLINE = 80
# Plain in a mapping or a list, in either style, and in both versions of YAML.
_PLAIN = re.compile(r"[\w/](?:[\w/.=<>!'()+\- ]*[\w/.')])?")


def scalar(value: Any) -> str:
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    if is_plain and read_document(f"k: {value}").value == {"k": value}:
        return str(value)
    if isinstance(value, float):
        return repr(exact_json.ExactNumber(value))
    return "".join(map(_visible, json.dumps(value, ensure_ascii=False)))


def _visible(character: str) -> str:
    point = ord(character)
    if character.isprintable():
        return character
    return f"\\u{point:04x}" if point < 0x10000 else f"\\U{point:08x}"


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{scalar(key)}: {inline(value[key])}" for key in value) + "}"
    return f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else scalar(value)


def is_short(value: Any) -> bool:
    if not isinstance(value, dict | list) or not value:
        return True
    inner = value.values() if isinstance(value, dict) else value
    is_flat = not any(isinstance(each, dict | list) for each in inner)
    return is_flat and len(inline(value)) <= LONGEST_INLINE


def after_key(value: Any, column: int) -> str:
    """What follows the colon of a key that stands at this column."""
    if is_short(value):
        return f" {inline(value)}"
    return "\n" + " " * (column + 2) + block(value, column + 2)


def entry(key: str | None, value: Any, column: int) -> str:
    """One entry of a block: of a list, if it has no key. Its first line is not indented."""
    if key is not None:
        return f"{scalar(key)}:{after_key(value, column)}"
    return f"- {inline(value) if is_short(value) else block(value, column + 2)}"


def block(value: dict[str, Any] | list[Any], column: int) -> str:
    pairs = value.items() if isinstance(value, dict) else ((None, each) for each in value)
    return ("\n" + " " * column).join(entry(key, each, column) for key, each in pairs)


def document(value: dict[str, Any]) -> str:
    return block(value, 0) + "\n"

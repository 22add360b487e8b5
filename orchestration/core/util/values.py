"""The JSON data that both databases can store: its limits, and how to refuse or mend the rest."""

import codecs
import hashlib
import json
import math
import re
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util import exact_json

MEGABYTE = 1024 * 1024
MAX_MESSAGE_BYTES = MEGABYTE
MAX_NESTING = 64
LONGEST_KEY = 300

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def require_storable(value: Any, field: str = "") -> None:
    """Refuses NUL, lone surrogates, NaN, Infinity and deep nesting, naming the field."""
    if not _is_storable(value):  # naming every field on the way would be slower
        _refuse_unstorable(value, field, 0)


def _is_storable(value: Any) -> bool:
    level, texts = [value], []
    for _ in range(MAX_NESTING):
        below: list[Any] = []
        for item in level:
            if isinstance(item, str):
                texts.append(item)
            elif isinstance(item, dict):
                below += item
                below += item.values()
            elif isinstance(item, list):
                below += item
            elif isinstance(item, float) and not math.isfinite(item):
                return False
        if not (level := below):
            # Each text once, since computed data can name a long one many times.
            text = "".join(set(texts))
            return "\0" not in text and (text.isascii() or not _UNSTORABLE.search(text))
    return False


def _refuse_unstorable(value: Any, field: str, depth: int) -> None:
    name = field or "The value"
    if isinstance(value, str):
        if found := _UNSTORABLE.search(value):
            what = "a NUL character" if found[0] == "\0" else "a lone surrogate (broken Unicode)"
            raise Invalid("bad_text", f"{name} holds {what}, which cannot be stored.")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise Invalid("bad_number", f"{name} is NaN or Infinity, or too large to store.")
    elif isinstance(value, dict | list):
        if depth >= MAX_NESTING:
            raise _too_deep(field.partition(".")[0] or name)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_unstorable(key, f"A key in {field or 'the value'}", 0)
            _refuse_unstorable(item, f"{field}.{key}" if field else str(key), depth + 1)


def make_storable(value: Any) -> tuple[Any, list[str]]:
    """A copy with everything unstorable replaced, and a note on each kind of replacement."""
    notes: set[str] = set()

    def mend(item: Any, depth: int) -> Any:
        if isinstance(item, str):
            if type(item) is str and item.isascii() and "\0" not in item:
                return item
            text, count = _UNSTORABLE.subn("\ufffd", item)
            if count:
                notes.add("NUL or broken Unicode was replaced with \ufffd.")
            return text
        if isinstance(item, float) and not math.isfinite(item):
            notes.add("NaN or Infinity was replaced with null.")
            return None
        if isinstance(item, dict | list | tuple) and depth >= MAX_NESTING:
            notes.add(f"Data nested deeper than {MAX_NESTING} levels was replaced with null.")
            return None
        if isinstance(item, dict):
            return {mend(str(key), 0): mend(inner, depth + 1) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [mend(inner, depth + 1) for inner in item]
        if isinstance(item, float):
            return item if type(item) is exact_json.ExactNumber else exact_json.ExactNumber(item)
        if item is None or isinstance(item, int):
            return item
        return mend(str(item), depth)

    return mend(value, 0), sorted(notes)


def size_exceeds(value: Any, limit: int) -> bool:
    """Whether the value, as JSON, passes `limit` bytes. It stops counting once it knows."""
    size, pending = 0, [value]
    while pending and size <= limit:
        item = pending.pop()
        if isinstance(item, str):
            size += 2 + (len(item) if item.isascii() else len(item.encode(errors="replace")))
        elif isinstance(item, dict):
            size += 2 + 4 * len(item) + len("".join(map(str, item)).encode(errors="replace"))
            pending += item.values()
        elif isinstance(item, list):
            size += 2 + len(item)
            pending += item
        else:
            size += len(str(item))
    return size > limit


def parse_json(text: str, field: str = "") -> Any:
    name = field or "The body"
    try:
        value = exact_json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Invalid("bad_json", f"{name} is not valid JSON: {error.msg} ({where}).") from error
    except RecursionError as error:
        raise _too_deep(name) from error
    except ValueError as error:
        raise Invalid("bad_number", f"{name} holds a number with too many digits.") from error
    require_storable(value, field)
    return value


def marked_encoding(start: bytes) -> str:
    """The encoding that a byte-order mark declares, if there is one."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else ""


def decode_text(raw: bytes, name: str) -> str:
    """A file's text with plain line ends, from UTF-8 or from UTF-16 with a byte-order mark."""
    try:
        text = raw.decode(marked_encoding(raw) or "utf-8")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise Invalid(
            "bad_encoding", f"{name} is not UTF-8 text (see line {line}). Save it as UTF-8."
        ) from error
    if "\0" in text:
        raise Invalid(
            "bad_encoding",
            f"{name} holds NUL characters: it is binary, or UTF-16 with no byte-order mark. "
            "Save it as UTF-8.",
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_id(text: str) -> bool:
    """Whether it is a whole number that the database's integers can hold."""
    return re.fullmatch("[0-9]{1,18}", text) is not None


def fit_key(key: str) -> str:
    """Short enough to index, and still different from every other."""
    if len(key) <= LONGEST_KEY:
        return key
    return f"{key[:LONGEST_KEY]}…{hashlib.sha256(key.encode()).hexdigest()}"


def _too_deep(name: str) -> Invalid:
    return Invalid("too_deep", f"{name} is nested deeper than the limit of {MAX_NESTING} levels.")


def any_case(value: Any) -> Any:
    """A keyword, whatever its case and spacing. What is not text is left for its checker."""
    return value.strip().lower() if isinstance(value, str) else value

"""Reads JSON and its relatives, whatever the content type claims."""

import json
import re
from typing import Any
from urllib.parse import unquote_plus

NOT_JSON: Any = object()

_SCRIPT_GUARD = re.compile(r"\)\]\}',?|while ?\(1\);|for ?\(;;\);")
_CALLBACK = re.compile(r"(?:/\*\*/ ?)?[\w$.]{1,80}\((\{.*\})\);?", re.DOTALL)
_JSON_START = re.compile(r'(?:\[\s*)?\{\s*"|\[\s*"')
_STRING = re.compile(r'"(?:[^"\\]++|\\.?)*+("|\Z)', re.DOTALL)
_PAIR = re.compile(r"([\w.\[\]-]{1,60})=(.*)")
_PAIR_BREAK = re.compile(r"&|\r?\n| (?=\w{1,60}=)")
_EVENT_LINE = re.compile(r"(?:event|data|id|retry)?:")
_MOST_PAIRS = 60


def trim(body: str) -> str:
    return body.lstrip("\ufeff").strip()


def load_json(text: str) -> Any:
    if guard := _SCRIPT_GUARD.match(text):
        text = text[guard.end() :]
    elif call := _CALLBACK.fullmatch(text):
        text = call[1]
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return NOT_JSON


def _integer(digits: str) -> int | float:
    # Python refuses to convert thousands of digits, which takes quadratic time.
    return int(digits) if len(digits) <= 100 else float(digits)


_DECODER = json.JSONDecoder(parse_int=_integer, strict=False)


def is_cut_off_json(text: str) -> bool:
    if not _JSON_START.match(text):
        return False
    outline = _STRING.sub("", text)
    return outline.count("{") + outline.count("[") > outline.count("}") + outline.count("]")


def last_json_line(text: str) -> Any:
    """The last value of newline-delimited JSON."""
    first, last = text.partition("\n")[0], text.rpartition("\n")[2]
    return load_json(last) if isinstance(load_json(first), dict) else NOT_JSON


def last_event(text: str) -> tuple[str, str] | None:
    """The name and data of the last server-sent event that is not an end marker."""
    if not text.startswith(("event:", "data:", "id:", "retry:", ":")):
        return None
    for block in reversed(text.replace("\r\n", "\n").rsplit("\n\n", 4)):
        lines = [line.partition(":") for line in block.split("\n") if _EVENT_LINE.match(line)]
        name = next((value.strip() for field, _, value in lines if field == "event"), "")
        data = "\n".join(value.strip() for field, _, value in lines if field == "data")
        if (name or data) and data != "[DONE]" and name not in ("done", "end", "close", "ping"):
            return name, data
    return None


def load_pairs(text: str) -> dict[str, str] | None:
    """A form-encoded body, or `name=value` pairs apart by spaces or lines."""
    parts = _PAIR_BREAK.split(text, maxsplit=_MOST_PAIRS)[:_MOST_PAIRS]
    pairs = [_PAIR.fullmatch(part) for part in parts if part]
    if not pairs or not all(pairs):
        return None
    return {pair[1]: unquote_plus(pair[2][:2000]) for pair in pairs if pair}

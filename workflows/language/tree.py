"""Reads and changes a workflow file's plain data, whose keywords may be spelt in any case."""

from typing import Any

from orchestration.core.util import exact_json
from workflows.language.paths import Location
from workflows.language.spelling import keyword


def spelt(mapping: Any, word: str) -> str:
    """The key as this mapping has it, or the keyword itself if it has none."""
    keys = mapping if isinstance(mapping, dict) else ()
    return next((key for key in keys if keyword(key) == word), word)


def under(mapping: Any, word: str) -> Any:
    return mapping.get(spelt(mapping, word)) if isinstance(mapping, dict) else None


def get(root: Any, at: Location) -> Any:
    for part in at:
        if isinstance(root, list) and isinstance(part, int) and part < len(root):
            root = root[part]
        else:
            root = root.get(part) if isinstance(root, dict) else None
    return root


def locate(root: Any, at: Location, *words: str | int) -> Location:
    for word in words:
        at = (*at, spelt(get(root, at), word) if isinstance(word, str) else word)
    return at


def put(root: Any, at: Location, value: Any) -> None:
    """None removes it."""
    for part in at[:-1]:
        if isinstance(root, dict) and not isinstance(root.get(part), dict | list):
            root[part] = {}
        root = root[part]
    if value is None:
        root.pop(at[-1], None)
    else:
        root[at[-1]] = value


def replace_key(mapping: dict[str, Any], old: str, entries: dict[str, Any]) -> None:
    """Puts the entries where the old key stood."""
    before = dict(mapping)
    mapping.clear()
    for key, value in before.items():
        mapping.update(entries if key == old else {key: value})


def rename_key(mapping: dict[str, Any], old: str, new: str) -> None:
    replace_key(mapping, old, {new: mapping[old]})


def same(one: Any, other: Any) -> bool:
    """Python's == would take true for 1, and 19.90 for 19.9."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, bool) or isinstance(other, bool):
        return one is other
    if isinstance(one, int | float) and isinstance(other, int | float):
        return _digits(one) == _digits(other)
    return bool(one == other)


def _digits(number: float) -> str:
    return repr(exact_json.ExactNumber(number) if isinstance(number, float) else number)

"""Paths into run data: `input.items[0].sku`, `steps.pay.headers.content-type`, `vars["a b"]`."""

import enum
import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Final

from orchestration.core.errors import Invalid
from orchestration.core.util.values import MAX_NESTING, require_storable
from orchestration.core.util.words import describe, shorten

PATCHABLE_ROOTS = ("input", "vars", "steps", "failures")

Segment = str | int
Location = tuple[Segment, ...]
# \w leaves out the combining marks and joiners that many scripts need inside a word.
NAME_CHARACTER = r"[\w@$\-\u0300-\u167f\u1681-\u1fff\u200c\u200d\u3099\u309a]"
QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_ROOT = rf"[^\W\d]{NAME_CHARACTER}*"
PATH = rf"{_ROOT}(?:\.{NAME_CHARACTER}+|\[ *(?:[0-9]+|{QUOTED}) *\])*"
_WHOLE_PATH = re.compile(PATH)
_SEGMENT = re.compile(rf"({QUOTED})|{NAME_CHARACTER}+")
_INDEX = re.compile("0|[1-9][0-9]{0,8}")
ROOTS = ("input", "vars", "steps", "failures", "run", "env")


class _Missing(enum.Enum):
    """An enum, so that it is still itself after being copied or pickled."""

    MISSING = enum.auto()

    def __repr__(self) -> str:
        return "MISSING"


MISSING: Final = _Missing.MISSING


def unquote(quoted: str) -> str:
    """A backslash escapes a quote or a backslash, and is otherwise itself."""
    return re.sub(r"""\\(["'\\])""", r"\1", quoted[1:-1])


@lru_cache(maxsize=4096)
def split(path: str) -> Location:
    text = path.strip()
    if not _WHOLE_PATH.fullmatch(text):
        raise Invalid(
            "bad_path",
            f"{shorten(path, 80)!r} is not a path. Write it like input.customer.email, "
            'input.items[0] or input["odd key"].',
        )
    segments = tuple(_segment(found) for found in _SEGMENT.finditer(text))
    if len(segments) > MAX_NESTING:
        raise Invalid(
            "bad_path", f"{shorten(path, 80)!r} has more than the limit of {MAX_NESTING} parts."
        )
    return segments


def path_to(*parts: str | int) -> str:
    root, *rest = map(str, parts)
    return root + "".join(
        f".{part}"
        if re.fullmatch(f"{NAME_CHARACTER}+", part)
        else f"[{json.dumps(part, ensure_ascii=False)}]"
        for part in rest
    )


def after_parts(path: str, count: int) -> str:
    """What follows the path's first parts, as it is written."""
    last = list(_SEGMENT.finditer(path))[count - 1]
    return path[last.end() :].lstrip(" ").removeprefix("]")


def lookup(data: Mapping[str, Any], path: str) -> Any:
    return follow(data, split(path))


def follow(value: Any, segments: Location) -> Any:
    for segment in segments:
        if type(value) is dict and type(segment) is str:  # the usual case, and the quickest tests
            value = value.get(segment, MISSING)
        elif isinstance(value, Mapping):
            value = value.get(str(segment), MISSING)
        elif isinstance(value, list) and isinstance(segment, int) and segment < len(value):
            value = value[segment]
        else:
            return MISSING
    return value


def apply_patch(data: dict[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """The data with each path set to its value, in order. Untouched parts are shared."""
    patched = dict(data)
    for path, value in patch.items():
        root, *rest = split(path)
        is_item = root == "item" and root in data
        if root not in PATCHABLE_ROOTS and not is_item:
            raise _refusal(path, "a patch's paths start with input, vars, steps or a loop's item")
        if not (rest or is_item or isinstance(value, dict)):
            raise _refusal(path, f"it must be an object, not {describe(value)}")
        _require_storable_at(str(root), rest, value)
        patched[str(root)] = _replaced(patched.get(str(root), {}), rest, value, path)
    return patched


def _segment(found: re.Match[str]) -> Segment:
    if found[1]:
        return unquote(found[1])
    return int(found[0]) if _INDEX.fullmatch(found[0]) else found[0]


def _require_storable_at(root: str, segments: list[Segment], value: Any) -> None:
    for segment in reversed(segments):
        value = {str(segment): value}
    require_storable(value, root)


def _replaced(holder: Any, segments: list[Segment], value: Any, path: str) -> Any:
    if not segments:
        return value
    segment, *rest = segments
    if holder is None:
        holder = [] if segment == 0 else {}
    if isinstance(holder, dict):
        return {**holder, str(segment): _replaced(holder.get(str(segment)), rest, value, path)}
    if not isinstance(holder, list):
        raise _refusal(path, f"{describe(holder)} is in the way, and it has no fields")
    if not isinstance(segment, int) or segment > len(holder):
        raise _refusal(path, f"{describe(holder)} is in the way, and it has no item {segment}")
    old = holder[segment] if segment < len(holder) else None
    return [*holder[:segment], _replaced(old, rest, value, path), *holder[segment + 1 :]]


def _refusal(path: str, reason: str) -> Invalid:
    return Invalid("bad_patch", f"Cannot set {shorten(path)}: {reason}.")

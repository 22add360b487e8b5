"""Applies the rules that a step or a connection brings."""

from collections.abc import Sequence
from typing import Any

from orchestration.core.outbound.http_arguments import SoftErrorRule
from orchestration.core.outbound.soft_errors.kinds import failure, one_line
from orchestration.core.outbound.soft_errors.verdict import SoftError
from orchestration.core.words import as_text

_ABSENT: Any = object()


def first_match(rules: Sequence[SoftErrorRule], body: str, data: Any) -> SoftErrorRule | None:
    return next((rule for rule in rules if _matches(rule, body, data)), None)


def verdict(rule: SoftErrorRule, data: Any) -> SoftError | None:
    if rule.kind == "ok":
        return None
    if rule.field is None:
        matched = rule.contains or ""
        reason = f'the body holds "{matched}"'
    else:
        matched = _text(_look_up(data, rule.field))
        reason = f'"{rule.field}" is {matched}'
    # The rule settles the kind; the matched words can still refine it.
    worded = failure(reason, matched)
    if worded.kind == rule.kind:
        return worded
    return SoftError(rule.kind, one_line(reason))


def _matches(rule: SoftErrorRule, body: str, data: Any) -> bool:
    value = body if rule.field is None else _look_up(data, rule.field)
    if value is _ABSENT:
        return False
    # `equals: null` cannot be told from no `equals` once a rule has been stored.
    if rule.equals is None and rule.contains is None:
        return bool(value)
    if rule.equals is not None and not _equal(value, rule.equals):
        return False
    if rule.contains is None:
        return True
    return value is not None and rule.contains.casefold() in _text(value).casefold()


def _equal(value: Any, expected: Any) -> bool:
    return isinstance(value, bool) == isinstance(expected, bool) and bool(value == expected)


def _look_up(data: Any, path: str) -> Any:
    for part in path.split("."):
        if isinstance(data, dict) and part in data:
            data = data[part]
        elif isinstance(data, list) and part.isdecimal() and len(part) < 10:
            data = data[int(part)] if int(part) < len(data) else _ABSENT
        else:
            return _ABSENT
    return data


def _text(value: Any) -> str:
    try:
        return as_text(value)
    except RecursionError:
        return ""

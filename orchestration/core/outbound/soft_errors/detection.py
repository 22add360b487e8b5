"""Judges a 2xx body: by the user's own rules, and then by its format."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from orchestration.core.outbound.http_arguments import SoftErrorRule
from orchestration.core.outbound.soft_errors import documents, envelopes, notices, parsing
from orchestration.core.outbound.soft_errors.members import Members
from orchestration.core.outbound.soft_errors.parsing import NOT_JSON
from orchestration.core.outbound.soft_errors.verdict import SoftError, failure, one_line
from orchestration.core.util.words import as_text

_ABSENT: Any = object()
_CONTENT = re.compile(r"csv|tab-separated|markdown|script|css|calendar|yaml|text/x-|image/|pdf")
_LOG_MEMBERS = frozenset({"timestamp", "time", "ts", "level", "id"})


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


def detect(
    body: str, *, content_type: str = "", rules: Sequence[SoftErrorRule] = ()
) -> SoftError | None:
    """How the body of a 2xx says that the call failed, or None. In doubt it is None."""
    text = parsing.trim(body)
    if not text:
        return None
    data = parsing.load_json(text)
    if rule := first_match(rules, body, data):
        return verdict(rule, data)
    if isinstance(data, str):
        inner = parsing.load_json(data)
        return _judge_text(data.strip()) if inner is NOT_JSON else envelopes.judge(inner)
    if data is not NOT_JSON:
        return envelopes.judge(data)
    if text.startswith("<"):
        document = parsing.parse(text)
        is_page = documents.is_html(document)
        return documents.judge_page(document) if is_page else documents.judge_xml(document)
    return _judge_other(text, content_type.lower())


def _judge_other(text: str, content_type: str) -> SoftError | None:
    if event := parsing.last_event(text):
        return _judge_event(*event)
    if (last := parsing.last_json_line(text)) is not NOT_JSON:
        return _judge_end_of_stream(last)
    if parsing.is_cut_off_json(text):
        return SoftError("transient", "the JSON is cut off")
    if pairs := parsing.load_pairs(text):
        return envelopes.judge(pairs)
    if text.startswith(("{", '["')):
        return None
    if _CONTENT.search(content_type) and ("\n" in text or not notices.names_the_call(text)):
        return None
    return _judge_text(text)


def _judge_text(text: str) -> SoftError | None:
    if not notices.is_notice(text):
        return None
    # A traceback gives its cause last.
    said = text.rpartition("\n")[2] if text.startswith("Traceback") else text
    return failure(said, started=notices.is_crash(text))


def _judge_event(name: str, data: str) -> SoftError | None:
    loaded = parsing.load_json(data)
    if name == "error":
        said = data if loaded is NOT_JSON else loaded
        return envelopes.verdict("the stream ends with an error", said, started=True)
    return _judge_end_of_stream(loaded)


def _judge_end_of_stream(last: Any) -> SoftError | None:
    if not isinstance(last, dict) or Members(last).values.keys() & _LOG_MEMBERS:
        return None
    error = envelopes.judge(last)
    return replace(error, rate_limit=False) if error else None

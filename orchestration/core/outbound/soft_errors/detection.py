"""Judges a response's body: whether a 2xx hides a failure, and what kind an error is."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from orchestration.core.outbound.http_arguments import SoftErrorRule
from orchestration.core.outbound.soft_errors import documents, envelopes, parsing, phrases
from orchestration.core.outbound.soft_errors.members import (
    CODE,
    ERROR,
    ERROR_CODE,
    Members,
    first_leaves,
    message_in,
)
from orchestration.core.outbound.soft_errors.parsing import NOT_JSON
from orchestration.core.outbound.soft_errors.verdict import (
    SoftError,
    failure,
    one_line,
    says_no_credit,
)
from orchestration.core.util.words import as_text

_ABSENT: Any = object()
_CONTENT = re.compile(r"csv|tab-separated|markdown|script|css|calendar|yaml|text/x-|image/|pdf")
_LOG_MEMBERS = frozenset({"timestamp", "time", "ts", "level", "id"})
_PAYMENT_REQUIRED = 402
_OUR_ACCOUNT = re.compile(
    r"credits?\b|quota|billing|subscription|\bplan\b|trial|your (?:account|balance)|top up"
    r"|insufficient balance|余额不足|^\W*(?:402\W*)*payment required\W*(?:402\W*)?$"
)
_BINARY = re.compile(r"image/|audio/|video/|pdf|zip")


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
    if _CONTENT.search(content_type) and ("\n" in text or not phrases.names_the_call(text)):
        return None
    return _judge_text(text)


def _judge_text(text: str) -> SoftError | None:
    if not phrases.is_notice(text):
        return None
    # A traceback gives its cause last.
    said = text.rpartition("\n")[2] if text.startswith("Traceback") else text
    return failure(said, started=phrases.is_crash(text))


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


def out_of_credit(status: int, body: str) -> bool:
    """Whether our account with the provider is spent, so that every call would fail."""
    if not 400 <= status < 500:
        return False
    data = parsing.load_json(parsing.trim(body))
    if data is NOT_JSON:
        said = parsing.parse(body).text
    else:
        said = "; ".join(value[:500] for _, value in first_leaves(data) if isinstance(value, str))
    words = phrases.plain(said)
    if says_no_credit(words):
        return True
    if status != _PAYMENT_REQUIRED or phrases.SOMEONE_ELSES_MONEY.search(words):
        return False
    return bool(_OUR_ACCOUNT.search(words))


def explain(body: str, content_type: str = "") -> str:
    """The partner's own error message in at most 200 characters, or "" if it gave none."""
    text = parsing.trim(body)
    data = parsing.load_json(text)
    if data is not NOT_JSON:
        return one_line(_message(data))
    if text.startswith("<"):
        document = parsing.parse(text)
        if documents.is_html(document):
            return one_line(next(iter(documents.headlines(document)), document.text))
        return one_line(_message(document.as_data()))
    if pairs := parsing.load_pairs(text):
        return one_line(_message(pairs))
    if "\0" in text or parsing.is_cut_off_json(text) or _BINARY.search(content_type.lower()):
        return ""
    return one_line(text)


def _message(data: object) -> str:
    if not isinstance(data, dict):
        return message_in(data)
    members = Members(data)
    if said := message_in({"detail": data.get("detail")}) or members.message:
        return said
    for name, value in first_leaves(dict(members.named(ERROR))):
        if isinstance(value, str) and value.strip():
            return value if CODE.fullmatch(name) or name == "type" else f"{name}: {value}"
    for key, value in data.items():
        if isinstance(value, list) and value and isinstance(value[0], str):
            return f"{key}: {value[0]}"
    codes = members.named(ERROR_CODE) + members.named(CODE)
    return next((value for _, value in codes if isinstance(value, str)), "")

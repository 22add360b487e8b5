"""Works out what kind of body this is, and hands it to the judge for that kind."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from orchestration.core.outbound.http_arguments import SoftErrorRule
from orchestration.core.outbound.soft_errors import documents, envelopes, formats, markup, notices
from orchestration.core.outbound.soft_errors.formats import NOT_JSON
from orchestration.core.outbound.soft_errors.kinds import failure
from orchestration.core.outbound.soft_errors.members import Members
from orchestration.core.outbound.soft_errors.rules import first_match, verdict
from orchestration.core.outbound.soft_errors.verdict import SoftError

_CONTENT = re.compile(r"csv|tab-separated|markdown|script|css|calendar|yaml|text/x-|image/|pdf")
_LOG_MEMBERS = frozenset({"timestamp", "time", "ts", "level", "id"})


def detect(
    body: str, *, content_type: str = "", rules: Sequence[SoftErrorRule] = ()
) -> SoftError | None:
    """How the body of a 2xx says that the call failed, or None. In doubt it is None."""
    text = formats.trim(body)
    if not text:
        return None
    data = formats.load_json(text)
    if rule := first_match(rules, body, data):
        return verdict(rule, data)
    if isinstance(data, str):
        inner = formats.load_json(data)
        return _judge_text(data.strip()) if inner is NOT_JSON else envelopes.judge(inner)
    if data is not NOT_JSON:
        return envelopes.judge(data)
    if text.startswith("<"):
        document = markup.parse(text)
        is_page = documents.is_html(document)
        return documents.judge_page(document) if is_page else documents.judge_xml(document)
    return _judge_other(text, content_type.lower())


def _judge_other(text: str, content_type: str) -> SoftError | None:
    if event := formats.last_event(text):
        return _judge_event(*event)
    if (last := formats.last_json_line(text)) is not NOT_JSON:
        return _judge_end_of_stream(last)
    if formats.is_cut_off_json(text):
        return SoftError("transient", "the JSON is cut off")
    if pairs := formats.load_pairs(text):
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
    loaded = formats.load_json(data)
    if name == "error":
        said = data if loaded is NOT_JSON else loaded
        return envelopes.verdict("the stream ends with an error", said, started=True)
    return _judge_end_of_stream(loaded)


def _judge_end_of_stream(last: Any) -> SoftError | None:
    if not isinstance(last, dict) or Members(last).values.keys() & _LOG_MEMBERS:
        return None
    error = envelopes.judge(last)
    return replace(error, rate_limit=False) if error else None

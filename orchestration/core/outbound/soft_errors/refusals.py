"""Reads the body of an answer whose status already says that the call failed."""

import re

from orchestration.core.outbound.soft_errors import documents, parsing, phrases
from orchestration.core.outbound.soft_errors.members import (
    CODE,
    ERROR,
    ERROR_CODE,
    Members,
    first_leaves,
    message_in,
)
from orchestration.core.outbound.soft_errors.parsing import NOT_JSON
from orchestration.core.outbound.soft_errors.verdict import one_line, says_no_credit

_PAYMENT_REQUIRED = 402
_OUR_ACCOUNT = re.compile(
    r"credits?\b|quota|billing|subscription|\bplan\b|trial|your (?:account|balance)|top up"
    r"|insufficient balance|余额不足|^\W*(?:402\W*)*payment required\W*(?:402\W*)?$"
)
_BINARY = re.compile(r"image/|audio/|video/|pdf|zip")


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

"""The ways in which one JSON object in a 2xx response can say that the call failed."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from orchestration.core.outbound.soft_errors import members as roles
from orchestration.core.outbound.soft_errors import phrases
from orchestration.core.outbound.soft_errors.members import Members, as_flag, as_number, is_filled
from orchestration.core.outbound.soft_errors.phrases import any_of, pattern, plain

_RECORD = 3

# Words for a call, and words that as often describe a job, a payment or another system.
_CALL_FAILED = pattern("signals", "call_failed")
_THING_FAILED = any_of(r"failed|failure|errored|unsuccessful")
_THING_STATE = pattern("signals", "thing_state")
_SUCCEEDED = any_of(r"ok|success|successful|succeeded|completed?|done|accepted|created|sent|queued")
_SUCCESS_CODES = frozenset({0, 1, 100, 1000, 2000, 10000, 20000, 100000, *range(200, 300)})
_FAILED_ITEMS = pattern("signals", "failed_items")
_FAILED_COUNT = any_of(r"fail(?:ed|ures?)(?:count)?")
_SUCCEEDED_COUNT = any_of(r"(?:success|successful|succeeded|sent|accepted)(?:count)?")
_LISTING = any_of(r"page|perpage|pagesize|next\w*|hasmore|cursor|pagination|offset")
_ONLY_IN_RECORDS = pattern("signals", "only_in_records")
_SEVERITY = any_of(r"severity(?:code)?|level|type")
_POSITION = any_of(r"line|offset|column|start|position")
_DOCUMENT = any_of(r"file\w*|text|source|document|input|url")
_FILE = any_of(r"/\S*|[\w/-]+\.(?:html?|log|txt|php|png|svg|wav)")
_LABEL = any_of(r"#\w+|\w+\W*")
_OCCURRENCE = any_of(r"count|timestamp|time|ts|at|date|suggestions?|replacements?|rule(?:id)?")


def declares_success(members: Members) -> bool:
    if any(value is True or value == "true" for _, value in members.named(roles.SUCCESS_FLAG)):
        return True
    return any(_SUCCEEDED.fullmatch(word) for _, word in _status_words(members))


def failed_flag(members: Members) -> str | None:
    is_named = members.values.keys() & {"name", "title"}
    explained = bool(members.message) and not members.has_history and not is_named
    if members.substance >= (5 if explained else 2):
        return None
    counts = any(as_number(value) is not None for _, value in members.named(_FAILED_COUNT))
    for name, value in members.named(roles.SUCCESS_FLAG):
        if as_flag(value) is False and not (counts and as_number(value) == 0):
            return _quote(members, name)
    for name, value in members.named(roles.FAILURE_FLAG):
        is_setting = members.answers_yes_or_no and not members.message
        if (value is True or value in ("true", "True")) and not is_setting:
            return _quote(members, name)
    if members.values.get("accepted") is False and members.message and not members.subject:
        return _quote(members, "accepted")
    # A false status or result can be the answer to a question.
    for name, value in members.named(roles.STATUS):
        if value not in (False, "false", "False") or not members.message:
            continue
        words = plain(members.message)
        if phrases.NOTHING_MATCHED.search(words) or phrases.SUCCESS.search(words):
            continue
        if phrases.complains(words) or (name == "status" and as_number(value) is None):
            return _quote(members, name)
    return None


def error_member(members: Members) -> str | None:
    if _is_record(members) or members.named(_LISTING):
        return None
    if members.has_payload and declares_success(members):
        return None
    codes = [value for _, value in members.named(roles.ERROR_CODE)]
    if any(as_number(code) in (0, 200) for code in codes):
        return None
    for name, value in members.named(roles.ERROR) + members.named(roles.ERROR_CODE):
        number = as_number(value)
        if number is None and _reports_error(value) and not _is_content(value, members):
            return f'"{members.spelling[name]}" is set'
        is_code = roles.ERROR_CODE.fullmatch(name) or (
            name in ("error", "err") and (members.message or len(members.values) == 1)
        )
        if members.subject and not members.message:
            continue
        if number and is_code and not phrases.SUCCESS.fullmatch(plain(members.message)):
            return _quote(members, name)
    return None


def failed_status(members: Members) -> str | None:
    if _is_record(members) or phrases.NOTHING_MATCHED.search(plain(members.message)):
        return None
    for name, word in _status_words(members):
        if name in ("type", "kind", "object", "state") and (members.subject or not members.message):
            continue
        if members.subject and not members.message and " " not in word:
            continue
        if _CALL_FAILED.fullmatch(word) and not word.startswith(("no ", "within ", "under ")):
            return _quote(members, name)
        if _THING_FAILED.fullmatch(word) and members.substance <= bool(members.message):
            return _quote(members, name)
        if _THING_STATE.fullmatch(word) and members.substance <= 1:
            is_notice = phrases.names_the_call if members.subject else phrases.is_notice
            if is_notice(members.message) or members.named(roles.RETRY_DELAY):
                return _quote(members, name)
    return None


def failed_code(members: Members) -> str | None:
    if _is_record(members) or declares_success(members):
        return None
    words = plain(members.message)
    complains = phrases.complains(words)
    if phrases.NOTHING_MATCHED.search(words) or (phrases.SUCCESS.search(words) and not complains):
        return None
    # A code with its description is as likely to be an entry of a code list.
    if members.values.keys() == {"code", "description"} and not phrases.names_the_call(words):
        return None
    bare = not members.subject and not members.has_payload
    for name, value in members.named(roles.CODE):
        number = as_number(value)
        if number is None:
            is_symbol = (
                isinstance(value, str) and name.endswith(("code", "cd")) and is_filled(value)
            )
            failed = is_symbol and bare and (complains or phrases.complains(plain(value)))
        elif number in _SUCCESS_CODES:
            # Services disagree on whether 0 or 1 means success, so the message decides.
            failed = number in (0, 1, 100) and complains and not members.has_payload
        elif name in ("result", "response"):
            failed = complains and members.substance <= 1
        elif 400 <= number < 600:
            failed = not members.subject or (complains and not members.has_identity)
        else:
            is_redirect = 300 <= number < 400
            is_unexplained = bare and not is_redirect and (number < 0 or bool(words))
            failed = complains or is_unexplained
        if failed:
            return _quote(members, name)
    return None


def failed_items(members: Members) -> str | None:
    """A bulk call that names the items it did not take."""
    if members.has_history or members.names_work:
        return None
    for name, value in members.named(_FAILED_ITEMS):
        if is_filled(value):
            return f'"{members.spelling[name]}" is set'
    none_succeeded = any(not value for _, value in members.named(_SUCCEEDED_COUNT))
    for name, value in members.named(_FAILED_COUNT):
        if isinstance(value, list) and not members.has_identity and _reports_item_errors(value):
            return f'"{members.spelling[name]}" is set'
        if as_number(value) and none_succeeded and members.message:
            return _quote(members, name)
    return None


def notice_instead_of_data(members: Members) -> str | None:
    if members.has_payload or declares_success(members) or members.answers_yes_or_no:
        return None
    if any(as_number(code) in range(200, 300) for _, code in members.named(roles.CODE)):
        return None
    came_empty = any(value in ([], {}, None) for value in members.values.values())
    if members.has_identity or members.has_history or len(members.subject) > 2 * came_empty:
        return None
    if any(isinstance(members.values[name], list) for name in members.subject):
        return None
    for name, value in members.named(roles.MESSAGE):
        # Text and descriptions are as often the data that was asked for.
        is_remark = name not in ("text", "description") and isinstance(value, str)
        if is_remark and phrases.is_notice(value.strip()):
            return f'"{members.spelling[name]}" stands in place of data'
    for name in ("result", "response", "status"):
        value = members.values.get(name)
        if isinstance(value, str) and " " in value and phrases.names_the_call(value):
            return _quote(members, name)
    return None


Signal = Callable[[Members], str | None]

# In the order in which they are heard, each with the members that can set it off.
_SET_OFF_BY: dict[Signal, tuple[re.Pattern[str], ...]] = {
    failed_items: (_FAILED_ITEMS, _FAILED_COUNT),
    failed_flag: (roles.SUCCESS_FLAG, roles.FAILURE_FLAG, any_of("accepted"), roles.STATUS),
    error_member: (roles.ERROR, roles.ERROR_CODE),
    failed_status: (roles.STATUS,),
    failed_code: (roles.CODE,),
    notice_instead_of_data: (roles.MESSAGE, any_of("result|response|status")),
}


@lru_cache(maxsize=256)
def possible_among(names: tuple[str, ...]) -> tuple[Signal, ...]:
    """A service uses the same names in answer after answer, and most set nothing off."""
    return tuple(
        signal
        for signal, its_roles in _SET_OFF_BY.items()
        if any(role.fullmatch(name) for role in its_roles for name in names)
    )


def _is_record(members: Members) -> bool:
    """Whether this is a thing that was looked up, whose failure is its own and not the call's."""
    if members.substance >= _RECORD or members.named(_ONLY_IN_RECORDS):
        return True
    states = [word for name, word in _status_words(members) if name in ("status", "state")]
    if not states or not (members.has_identity or members.has_history):
        return False
    if any(_CALL_FAILED.fullmatch(word) for word in states):
        was_refused = phrases.names_the_call(members.message) or "not found" in plain(
            members.message
        )
        return not was_refused and (members.names_work or members.substance > 1)
    return True


def _is_content(error: Any, members: Members) -> bool:
    """Whether an error member is one label among others, or findings about a given document."""
    if isinstance(error, str):
        is_translation = members.values.keys() & {"lang", "language"} and len(members.values) > 2
        if _FILE.fullmatch(error[:200]) or (is_translation and "lang" not in error.lower()):
            return True
        has_peers = len(members.subject) > 1 or {"success", "warning"} <= members.values.keys()
        return has_peers and "_" not in error and bool(_LABEL.fullmatch(error[:60]))
    if isinstance(error, list) and isinstance(error[0], dict):
        return bool(Members(error[0]).named(_POSITION) and members.named(_DOCUMENT))
    return False


def _status_words(members: Members) -> list[tuple[str, str]]:
    return [
        (name, plain(value))
        for name, value in members.named(roles.STATUS)
        if isinstance(value, str) and len(value) <= 40 and as_number(value) is None
    ]


def _reports_error(value: Any, depth: int = 0) -> bool:
    if isinstance(value, str):
        is_measure = not any(character.isalpha() for character in value[:200])
        return is_filled(value) and not is_measure and not _reads_as_success(value)
    if depth > 3:
        return False
    if isinstance(value, list):
        return any(_reports_error(item, depth + 1) for item in value[:10] if not _is_logged(item))
    if not isinstance(value, dict):
        return False
    members = Members(value)
    codes = [
        as_number(code) for _, code in members.named(roles.CODE) + members.named(roles.ERROR_CODE)
    ]
    severities = (level.lower() for _, level in members.named(_SEVERITY) if isinstance(level, str))
    if declares_success(members) or any(level in ("warning", "info") for level in severities):
        return False
    if any(code not in (None, 0, 200) for code in codes):
        return True
    if any(code is not None for code in codes):
        return phrases.complains(plain(members.message))
    return any(_reports_error(inner, depth + 1) for inner in members.values.values())


def _reads_as_success(text: str) -> bool:
    words = plain(text)
    return bool(phrases.SUCCESS.match(words)) and not phrases.complains(words)


def _is_logged(item: Any) -> bool:
    """Whether an entry of an error list is a stored occurrence or a finding in a document."""
    if not isinstance(item, dict):
        return False
    members = Members(item)
    return members.has_history or bool(members.named(_OCCURRENCE))


def _reports_item_errors(items: list[Any]) -> bool:
    first = items[0] if items else None
    if not isinstance(first, dict) or _is_logged(first):
        return False
    members = Members(first)
    return bool(members.named(roles.ERROR) or members.named(roles.CODE)) and bool(members.message)


def _quote(members: Members, name: str) -> str:
    return f'"{members.spelling[name]}" is {json.dumps(members.values[name], ensure_ascii=False)}'

"""Tells from the names in a JSON response which fields are statuses, codes or messages."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from django.utils.functional import cached_property  # the standard one takes a lock

from orchestration.core.outbound.soft_errors.phrases import any_of, pattern

# No envelope is wider than this, so the rest of a wider object is data.
_WIDEST = 60
_DEEPEST = 6

SUCCESS_FLAG = pattern("members", "success_flag")
FAILURE_FLAG = pattern("members", "failure_flag")
ERROR = pattern("members", "error")
ERROR_CODE = any_of(r"(?:err|error)(?:code|no|num|number|id|cd)")
CODE = pattern("members", "code")
STATUS = pattern("members", "status")
MESSAGE = pattern("members", "message")
PAYLOAD = any_of(r"data|results?|payload|value|items|records|body|content|response|output")
RETRY_ADVICE = any_of(r"(?:is|can|should)?(?:retry|retryable|retriable|transient|temporary)")
RETRY_DELAY = any_of(r"retry(?:after|in)\w*|backoff")
_PLUMBING = pattern("members", "plumbing")
_ENVELOPE = any_of(
    *(
        role.pattern
        for role in (
            *(SUCCESS_FLAG, FAILURE_FLAG, ERROR, ERROR_CODE, CODE, STATUS, MESSAGE),
            *(PAYLOAD, RETRY_ADVICE, RETRY_DELAY, _PLUMBING),
        )
    )
)
_IDENTITY = pattern("members", "identity")
_WORK = any_of(r"(?:job|task|run|build|execution|pipeline|deployment|export|batch|workflow)(?:id)?")
# Only something that is stored, measured or examined has these.
_HISTORY = pattern("members", "history")
_NOTHING = frozenset(
    {"", "0", "-", "false", "null", "nil", "none", "no", "n", "na", "n/a", "ok", "success"}
    | {"no error", "no errors", "noerror", "error none", "err none", "undefined", "[]", "{}"}
)


@lru_cache(maxsize=4096)
def _name_of(key: str) -> str:
    return re.sub(r"^l_|[\W_]|\d$", "", key.lower())


class Members:
    """An object's members under names that ignore case, punctuation and numbering."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.values: dict[str, Any] = {}
        self.spelling: dict[str, str] = {}
        for key, value in islice(data.items(), _WIDEST):
            name = _name_of(key[:60])
            self.values.setdefault(name, value)
            self.spelling.setdefault(name, key[:60])

    def named(self, role: re.Pattern[str]) -> list[tuple[str, Any]]:
        return [(name, value) for name, value in self.values.items() if role.fullmatch(name)]

    @cached_property
    def subject(self) -> list[str]:
        """The filled members that are about some thing, and not about the call."""
        return [
            name
            for name, value in self.values.items()
            if not _ENVELOPE.fullmatch(name)
            and (is_filled(value) or _HISTORY.fullmatch(name) or name == "id")
        ]

    @cached_property
    def has_identity(self) -> bool:
        return any(_IDENTITY.fullmatch(name) for name in self.subject)

    @cached_property
    def has_history(self) -> bool:
        return any(_HISTORY.fullmatch(name) for name in self.subject)

    @property
    def answers_yes_or_no(self) -> bool:
        return any(
            isinstance(value, bool) and not _ENVELOPE.fullmatch(name)
            for name, value in self.values.items()
        )

    @property
    def names_work(self) -> bool:
        return any(_WORK.fullmatch(name) for name in self.subject)

    @property
    def substance(self) -> int:
        """How much this looks like a record: 0 for a bare envelope, 3 or more for a clear one."""
        return len(self.subject) + self.has_history + (self.has_history and self.has_identity)

    @property
    def has_payload(self) -> bool:
        return any(_holds_data(value) for _, value in self.named(PAYLOAD))

    @cached_property
    def message(self) -> str:
        return message_in(self.values)


def is_filled(value: Any) -> bool:
    if isinstance(value, str):
        text = value.strip()[:40].lower().replace("_", " ").rstrip(".")
        return bool(text.strip("0")) and text not in _NOTHING
    return bool(value)


def _holds_data(value: Any) -> bool:
    if isinstance(value, dict):
        return any(inner not in (None, [], {}) for inner in value.values())
    return isinstance(value, list) and bool(value)


def as_flag(value: Any) -> bool | None:
    if isinstance(value, str):
        word = value.strip().lower()
        if word in ("true", "yes", "y", "1"):
            return True
        return False if word in ("false", "no", "n", "0") else None
    return bool(value) if isinstance(value, int) and value in (0, 1) else None


def as_number(value: Any) -> int | None:
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"-?[0-9]{1,18}", value) else None
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def leaves(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The scalars near the top of the value, each with the name of the member that holds it."""
    if not isinstance(value, dict | list):
        yield name, value
    elif depth < _DEEPEST:
        if isinstance(value, dict):
            for key, inner in Members(value).values.items():
                yield from leaves(inner, key, depth + 1)
        else:
            for inner in value[:10]:
                yield from leaves(inner, name, depth + 1)


def first_leaves(value: Any) -> list[tuple[str, Any]]:
    return list(islice(leaves(value), 80))


def message_in(value: Any) -> str:
    """The text that best explains a failure: a sentence before a code word."""
    texts = [
        (name, text.strip())
        for name, text in first_leaves(value)
        if isinstance(text, str) and is_filled(text)
    ]
    said = [
        text
        for name, text in texts
        if name in ("", "title", "diagnostics") or MESSAGE.fullmatch(name) or ERROR.fullmatch(name)
    ]
    return next((text for text in said if " " in text), said[0] if said else "")

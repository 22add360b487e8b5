"""Tells a service's refusal from text that merely talks about failure."""

import re

from orchestration.core.outbound.soft_errors import phrases
from orchestration.core.outbound.soft_errors.phrases import pattern

_LONGEST_NOTICE = 600
_TERSE_WORDS = 6
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")

_OPENS_WITH_FAILURE = pattern("notices", "opens_with_failure")
_OPENS_WITH_REFUSAL = pattern("notices", "opens_with_refusal")
_ABOUT_THE_CALL = pattern("notices", "about_the_call")
_TERSE_FAILURE = pattern("notices", "terse_failure")
_DATA_IS_MISSING = pattern("notices", "data_is_missing")
_HARMLESS = pattern("notices", "harmless")
_REPORT = pattern("notices", "report")
_IDENTIFIER = re.compile(r"(?!err)(?=.*[\d/.]\w)[\w./@-]+", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|when|whenever|unless|in case)\b[^.]*")
_CRASH = re.compile(
    r"Traceback \(most recent call last\)|(?:PHP )?(?:Fatal|Parse) error ?:|Exception in thread"
    r"|(?:\w+\.){1,8}\w+(?:Exception|Error)\b"
)


def is_notice(text: str) -> bool:
    """Whether the text, standing where data should be, says that the call failed."""
    if is_crash(text):
        return True
    if len(text) > _LONGEST_NOTICE or text.count("\n") > 4:
        return False
    if _IDENTIFIER.fullmatch(text):
        return False
    words = _HARMLESS.sub("fine", phrases.plain(text))
    if _OPENS_WITH_FAILURE.match(words):
        return True
    if _REPORT.search(words) or phrases.NOTHING_MATCHED.search(words):
        return False
    if _OPENS_WITH_REFUSAL.match(words) or _DATA_IS_MISSING.search(words):
        return True
    opening = _CONDITION.sub("", " ".join(_SENTENCE_END.split(words)[:2]))
    if phrases.RATE_LIMIT.search(opening) or phrases.NO_CREDIT.search(opening):
        return bool(_ABOUT_THE_CALL.search(words)) or _is_terse(opening)
    if _is_terse(opening) and _TERSE_FAILURE.search(opening):
        return True
    return complains(opening) and bool(_ABOUT_THE_CALL.search(opening))


def is_crash(text: str) -> bool:
    return bool(_CRASH.match(text[: phrases.READ_LENGTH]))


def names_the_call(text: str) -> bool:
    """A notice that is plainly about the request or the service."""
    return is_notice(text) and bool(_ABOUT_THE_CALL.search(phrases.plain(text)))


def complains(words: str) -> bool:
    """Whether any failure is named. Too loose to use unless the structure points the same way."""
    words = _HARMLESS.sub("fine", words)
    return any(
        pattern.search(words)
        for pattern in (
            phrases.FAILURE,
            phrases.BAD_REQUEST,
            phrases.PASSING_FAULT,
            phrases.RATE_LIMIT,
            phrases.NO_CREDIT,
        )
    )


def _is_terse(words: str) -> bool:
    return words.count(" ") < _TERSE_WORDS and len(words) <= 60

"""Matches the phrases in which services say what went wrong. They are in `phrases.toml`."""

import re
import tomllib
from importlib.resources import files

# Bounds the work of every pattern; a service gives its reason early.
READ_LENGTH = 1500

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_|(?<=\w)-(?=[a-zA-Z])")
_LISTS = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
_ADDRESS = re.compile(r"https?://\S+")
_LONGEST_NOTICE = 600
_TERSE_WORDS = 6
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")
_IDENTIFIER = re.compile(r"(?!err)(?=.*[\d/.]\w)[\w./@-]+", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|when|whenever|unless|in case)\b[^.]*")
_CRASH = re.compile(
    r"Traceback \(most recent call last\)|(?:PHP )?(?:Fatal|Parse) error ?:|Exception in thread"
    r"|(?:\w+\.){1,8}\w+(?:Exception|Error)\b"
)


def plain(text: str) -> str:
    """Lower-case words, so that RATE_LIMITED, RateLimited and rate-limited read alike."""
    words = _WORD_BREAK.sub(" ", _ADDRESS.sub("", text[:READ_LENGTH]))
    words = words.lower().replace("\u2019", "'").replace("can't", "cannot").replace("n't", " not")
    return " ".join(words.split())


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def pattern(module: str, name: str) -> re.Pattern[str]:
    """One of the lists in `phrases.toml`."""
    return any_of(*_LISTS[module][name])


NO_CREDIT = pattern("phrases", "no_credit")
# Money that belongs to a payer or to one transfer, not to our account with the provider.
SOMEONE_ELSES_MONEY = pattern("phrases", "someone_elses_money")

RATE_LIMIT = pattern("phrases", "rate_limit")

PASSING_FAULT = pattern("phrases", "passing_fault")

# These suggest a passing fault only when nothing blames the request.
VAGUE_FAULT = pattern("phrases", "vague_fault")

BAD_REQUEST = pattern("phrases", "bad_request")

# These blame the request in a failure, but are as common in a confirmation.
VAGUE_BLAME = pattern("phrases", "vague_blame")

# Outranks the words of a passing fault: "timeout must be a number" is not a timeout.
LASTING_FAULT = pattern("phrases", "lasting_fault")

FAILURE = pattern("phrases", "failure")

SUCCESS = pattern("phrases", "success")

NOTHING_MATCHED = pattern("phrases", "nothing_matched")


_OPENS_WITH_FAILURE = pattern("notices", "opens_with_failure")
_OPENS_WITH_REFUSAL = pattern("notices", "opens_with_refusal")
_ABOUT_THE_CALL = pattern("notices", "about_the_call")
_TERSE_FAILURE = pattern("notices", "terse_failure")
_DATA_IS_MISSING = pattern("notices", "data_is_missing")
_HARMLESS = pattern("notices", "harmless")
_REPORT = pattern("notices", "report")


def is_notice(text: str) -> bool:
    """Whether the text, standing where data should be, says that the call failed."""
    if is_crash(text):
        return True
    if len(text) > _LONGEST_NOTICE or text.count("\n") > 4:
        return False
    if _IDENTIFIER.fullmatch(text):
        return False
    words = _HARMLESS.sub("fine", plain(text))
    if _OPENS_WITH_FAILURE.match(words):
        return True
    if _REPORT.search(words) or NOTHING_MATCHED.search(words):
        return False
    if _OPENS_WITH_REFUSAL.match(words) or _DATA_IS_MISSING.search(words):
        return True
    opening = _CONDITION.sub("", " ".join(_SENTENCE_END.split(words)[:2]))
    if RATE_LIMIT.search(opening) or NO_CREDIT.search(opening):
        return bool(_ABOUT_THE_CALL.search(words)) or _is_terse(opening)
    if _is_terse(opening) and _TERSE_FAILURE.search(opening):
        return True
    return complains(opening) and bool(_ABOUT_THE_CALL.search(opening))


def is_crash(text: str) -> bool:
    return bool(_CRASH.match(text[:READ_LENGTH]))


def names_the_call(text: str) -> bool:
    """A notice that is plainly about the request or the service."""
    return is_notice(text) and bool(_ABOUT_THE_CALL.search(plain(text)))


def complains(words: str) -> bool:
    """Whether any failure is named. Too loose to use unless the structure points the same way."""
    words = _HARMLESS.sub("fine", words)
    return any(
        pattern.search(words)
        for pattern in (
            FAILURE,
            BAD_REQUEST,
            PASSING_FAULT,
            RATE_LIMIT,
            NO_CREDIT,
        )
    )


def _is_terse(words: str) -> bool:
    return words.count(" ") < _TERSE_WORDS and len(words) <= 60

"""The phrases in which services say what went wrong. They match the output of `plain`."""

import re
import tomllib
from importlib.resources import files

# Bounds the work of every pattern; a service gives its reason early.
READ_LENGTH = 1500

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_|(?<=\w)-(?=[a-zA-Z])")
_LISTS = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))
_ADDRESS = re.compile(r"https?://\S+")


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

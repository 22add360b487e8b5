"""The result of soft-error detection, and whether the failure is worth another try."""

import re
from dataclasses import dataclass
from typing import Literal

from orchestration.core.outbound.soft_errors import phrases
from orchestration.core.util.words import shorten

_TOO_MANY_REQUESTS = re.compile(r"(?:^|code |http |error |status )429\b")
_MAY_HAVE_RUN = re.compile(r"timed? ?out|upstream|downstream|partial|internal|interrupted")
_UNPRINTABLE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class SoftError:
    kind: Literal["transient", "persistent"]
    reason: str
    # The partner turned the request away unprocessed, so even a write is safe to resend.
    rate_limit: bool = False
    # Our account with the provider is out of credit, so every call would fail.
    no_credit: bool = False


def failure(
    reason: str, evidence: str = "", *, retryable: bool | None = None, started: bool = False
) -> SoftError:
    """`retryable` is the partner's own advice; `started` means some of the work may be done."""
    words = phrases.plain(evidence or reason)
    reason = one_line(reason)
    if says_no_credit(words):
        return SoftError("persistent", reason, no_credit=True)
    if retryable is False or (retryable is None and phrases.LASTING_FAULT.search(words)):
        return SoftError("persistent", reason)
    if phrases.RATE_LIMIT.search(words) or _TOO_MANY_REQUESTS.search(words):
        turned_away = not started and not _MAY_HAVE_RUN.search(words)
        return SoftError("transient", reason, rate_limit=turned_away)
    if retryable or phrases.PASSING_FAULT.search(words):
        return SoftError("transient", reason)
    blames_request = phrases.BAD_REQUEST.search(words) or phrases.VAGUE_BLAME.search(words)
    if phrases.VAGUE_FAULT.search(words) and not blames_request:
        return SoftError("transient", reason)
    return SoftError("persistent", reason)


def says_no_credit(words: str) -> bool:
    if phrases.SOMEONE_ELSES_MONEY.search(words) or re.search(r"(?:minute|second)\b", words):
        return False
    return bool(phrases.NO_CREDIT.search(words))


def one_line(text: str) -> str:
    """Short enough, and safe, to store and to show."""
    return shorten(" ".join(_UNPRINTABLE.sub(" ", text[: phrases.READ_LENGTH]).split()))

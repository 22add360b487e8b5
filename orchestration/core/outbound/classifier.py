"""Classifies an HTTP response as ok, transient, persistent or unknown."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from orchestration.core.errors import Invalid
from orchestration.core.outbound import soft_errors
from orchestration.core.outbound.http_arguments import SoftErrorRule
from orchestration.core.outcomes import Blame, Outcome, Verdict, unanswered
from orchestration.core.util.durations import LONGEST, parse_duration

_COME_BACK = re.compile(
    r"(?:retry|try again) (?:in|after) (\d{1,9}(?:\.\d+)?) ?([a-z]+)", re.IGNORECASE
)


def retry_after(header: str | None, now: datetime) -> timedelta | None:
    if not (text := (header or "").strip()):
        return None
    try:
        seconds = float(text)
    except ValueError:
        try:
            moment = parsedate_to_datetime(text)
        except (ValueError, OverflowError):
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
    return timedelta(seconds=min(LONGEST.total_seconds(), max(0, seconds)))


def classify(
    *,
    status: int,
    headers: Mapping[str, str],
    body: str,
    writes: bool,
    now: datetime,
    rules: Sequence[SoftErrorRule] | None = (),
) -> Outcome:
    """`headers` has lower-case names. With `rules=None`, soft errors are not looked for."""
    content_type = headers.get("content-type", "")
    pause = retry_after(headers.get("retry-after"), now)
    if 200 <= status < 300:
        if rules is None:
            return Outcome(Verdict.OK, f"HTTP {status}")
        soft = soft_errors.detect(body, content_type=content_type, rules=rules)
        return _of_success(status, soft, writes, pause)

    said = soft_errors.explain(body, content_type)
    detail = f"HTTP {status}: {said}" if said else f"HTTP {status}"
    if status == 303 and writes:
        # See Other is how many services say that a write went through.
        return unanswered(f"{detail}, a redirect that often follows a success", writes=True)
    if status < 400:
        detail = f"HTTP {status}, a redirect that was not followed"
        return Outcome(Verdict.PERSISTENT, detail, keeps_key=True)
    is_replayed = headers.get("idempotent-replayed", "").lower() == "true"
    if status < 500 and (pause := pause_asked_for(status, headers, body, now)) is not None:
        # Whatever its words about quotas, a partner that says when to come back is limiting a rate.
        return Outcome(
            Verdict.TRANSIENT,
            detail,
            retry_after=pause,
            blame=Blame.SERVICE,
            is_conflict=status == 409,
        )
    if status < 500 and soft_errors.out_of_credit(status, body):
        return Outcome(Verdict.PERSISTENT, detail, blame=Blame.CREDIT)
    turned_away = status in (408, 429) or (status == 503 and pause is not None)
    if turned_away or (status >= 500 and not writes):
        return Outcome(Verdict.TRANSIENT, detail, retry_after=pause, blame=Blame.SERVICE)
    if status >= 500:
        # A stored answer says nothing of how the service is now.
        blame = Blame.NOBODY if is_replayed else Blame.SERVICE
        return Outcome(
            Verdict.UNKNOWN, detail, retry_after=pause, blame=blame, is_replayed=is_replayed
        )
    blame = Blame.SERVICE if status in (401, 407) else Blame.ITEM
    return Outcome(
        Verdict.PERSISTENT,
        detail,
        blame=blame,
        is_conflict=status == 409 and not is_replayed,
        is_replayed=is_replayed,
    )


def pause_asked_for(
    status: int, headers: Mapping[str, str], body: str, now: datetime
) -> timedelta | None:
    """How long a failed answer asks us to stay away: in its header, or in a rate limit's words."""
    in_header = retry_after(headers.get("retry-after"), now)
    if in_header is None and status in (403, 429) and (found := _COME_BACK.search(body[:10_000])):
        with suppress(Invalid):
            return parse_duration(f"{float(found[1]):.3f}{found[2]}")
    return in_header


def _of_success(
    status: int, soft: soft_errors.SoftError | None, writes: bool, pause: timedelta | None
) -> Outcome:
    if soft is None:
        return Outcome(Verdict.OK, f"HTTP {status}")
    detail = f"HTTP {status}, but {soft.reason}"
    if soft.kind == "persistent":
        blame = Blame.CREDIT if soft.no_credit else Blame.ITEM
        return Outcome(Verdict.PERSISTENT, detail, blame=blame, keeps_key=not soft.no_credit)
    verdict = Verdict.UNKNOWN if writes and not soft.rate_limit else Verdict.TRANSIENT
    return Outcome(verdict, detail, retry_after=pause, blame=Blame.SERVICE)

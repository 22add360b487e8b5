"""Says what an error from ccxt means: a refusal, a passing fault, or an order in doubt."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from orchestration.core.crypto import encryption
from orchestration.core.errors import Invalid, Refused
from orchestration.core.outbound.classifier import pause_asked_for
from orchestration.core.outbound.credentials import Credentials
from orchestration.core.outbound.http import transport
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.util.words import shorten
from orders.venues.protocol import Failure, Instruction

if TYPE_CHECKING:
    from orders.venues.transport import SentRequest


def ccxt_library() -> Any:
    try:
        import ccxt
    except ImportError as error:
        raise Invalid("no_ccxt", "Exchanges need the extra: pip install '.[exchange]'.") from error
    return ccxt


def expected_errors() -> tuple[type[Exception], ...]:
    return ccxt_library().BaseError, transport.NoAnswer, Refused, TimeoutError


def settings_in(venue: dict[str, str]) -> dict[str, Any]:
    return dict(json.loads(encryption.unseal(venue["sealed_settings"])))


def describe(error: Exception, venue: dict[str, str]) -> str:
    is_ours = isinstance(error, transport.NoAnswer | Refused)
    said = str(error) if is_ours else f"{type(error).__name__}: {error}"
    secrets = tuple(value for value in settings_in(venue).values() if isinstance(value, str))
    # ccxt's messages quote the URL, whose query holds a signature.
    return shorten(Credentials(secrets=secrets).redact(re.sub(r"\?\S+", "", said)), 400).rstrip(".")


def failure(error: Exception, venue: dict[str, str], sent: Sequence["SentRequest"]) -> Outcome:
    """What the error means if no order can have been placed by it."""
    ccxt, answer = ccxt_library(), sent[-1].answer if sent else None
    detail, pause = describe(error, venue), longest_pause(sent)
    refusals = (
        ccxt.InsufficientFunds,
        ccxt.InvalidOrder,
        ccxt.AuthenticationError,
        ccxt.BadRequest,
        ccxt.ArgumentsRequired,
        ccxt.NotSupported,
        Refused,
    )
    is_outage = answer is not None and answer.status >= 500
    if isinstance(error, refusals) and not (pause or is_outage):
        return Outcome(Verdict.PERSISTENT, detail)
    return Outcome(Verdict.TRANSIENT, detail, retry_after=pause)


def failure_of_order(
    error: Exception, instruction: Instruction, sent: Sequence["SentRequest"], is_too_small: bool
) -> tuple[Outcome, Failure]:
    """Judges an error by the request that carried the order. If in doubt, it is unknown."""
    ccxt, outcome = ccxt_library(), failure(error, instruction.venue, sent)
    carriers = _carriers(sent, instruction)
    # Otherwise it is about a read after the order, which may then have been taken.
    is_about_the_order = not carriers or carriers[0] is sent[-1]
    facts = Failure(is_refusal=is_about_the_order and outcome.verdict is Verdict.PERSISTENT)
    is_invalid = facts.is_refusal and isinstance(error, ccxt.InvalidOrder | ccxt.BadRequest)
    facts.is_too_small = is_too_small and is_invalid
    is_plain = facts.is_too_small or _is_plain_refusal(error, outcome)
    if carriers and not (is_about_the_order and is_plain and _was_turned_down(carriers[0])):
        is_duplicate = isinstance(error, ccxt.DuplicateOrderId)
        outcome = replace(outcome, verdict=Verdict.UNKNOWN, is_conflict=is_duplicate)
    return outcome, facts


def longest_pause(sent: Sequence["SentRequest"]) -> timedelta | None:
    """How long the exchange asked us to stay away, in any of its answers."""
    answers = [each.answer for each in sent if each.answer]
    pauses = [pause_asked_for(it.status, it.headers, it.text, timezone.now()) for it in answers]
    return max(filter(None, pauses), default=None)


def _carriers(sent: Sequence["SentRequest"], instruction: Instruction) -> list["SentRequest"]:
    """The requests that held the order, as opposed to the account reads before it."""
    with_our_id = [each for each in sent if instruction.client_id in each.text]
    # A few exchanges take an order with a GET, so the method alone does not tell.
    return with_our_id or [
        each for each in sent if each.method != "GET" or instruction.side in each.text.lower()
    ]


def _was_turned_down(request: "SentRequest") -> bool:
    """A 5xx or a redirect may follow acceptance, whatever its body says."""
    return request.answer is not None and request.answer.status // 100 in (2, 4)


def _is_plain_refusal(error: Exception, outcome: Outcome) -> bool:
    """ccxt's other classes also hold errors such as Bybit's "order creation timeout"."""
    ccxt = ccxt_library()
    plain = (
        ccxt.InsufficientFunds,
        ccxt.AuthenticationError,
        ccxt.RateLimitExceeded,
        ccxt.DDoSProtection,
        ccxt.InvalidNonce,
    )
    return isinstance(error, plain) or outcome.retry_after is not None

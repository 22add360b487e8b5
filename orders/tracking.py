"""Follows an attempt until the venue has told us how it ended, or a person has."""

from datetime import datetime, timedelta

from django.utils import timezone

from orchestration.core.models import IncidentKind
from orchestration.core.outbound import calls, effects
from orchestration.core.outbound.gate import Held
from orchestration.core.outbound.outcomes import Outcome, Verdict
from orchestration.core.outbound.retry import RetryPolicy
from orchestration.core.queue.handlers import Again, Done, Later, Next
from orders import fills, lifecycle, money, placing
from orders.models import Order, Placement, TradingRules
from orders.venues import calling
from orders.venues.protocol import Report

RETRY = RetryPolicy(attempts=3, delay=timedelta(seconds=5), within=timedelta(minutes=10))
SETTLE = timedelta(seconds=10)
POLL = timedelta(seconds=5)
MOST_UNCLEAR = 4
_LABELS = {"place": "Place", "look": "Look-up", "cancel": "Cancel the remainder"}


def follow(order: Order, placement: Placement, trading: TradingRules) -> Next:
    now = timezone.now()
    if placement.unclear >= MOST_UNCLEAR:
        venue = order.position.venue
        lifecycle.ask(
            order,
            IncidentKind.UNKNOWN_OUTCOME,
            lifecycle.UNKNOWN,
            f"It is not clear how {order} stands at {venue}. {placement.log[-1]['detail']}",
            f"Look for the client order id {placement.client_id} at {venue}, cancel any remainder "
            "there, and say what was filled.",
        )
        return Done()
    if placement.next_at and now < placement.next_at:
        return Later(placement.next_at)

    overdue = placement.state == Placement.State.OPEN and now >= deadline(placement, trading)
    # Each cancel is followed by a look-up, which alone says what was filled.
    do = "cancel" if overdue and placement.log[-1]["what"] != _LABELS["cancel"] else "look"
    details = {
        "client_id": placement.client_id,
        "venue_id": placement.venue_id,
        "since": placement.sent_at,
    }
    sender = calling.sender(order.subject, order.position, trading.team, placement.calls + 1)
    # Cancelling twice does no harm, so it needs no key.
    begun = calls.begin(
        sender, calling.request(do, order.position, **details), timeout=calling.TIMEOUT, key=None
    )
    if isinstance(begun, Held):
        return placing.wait(order, begun.reason, Later(begun.until, begun.by))
    placement.calling, placement.calls = do, placement.calls + 1
    placement.save()
    if isinstance(begun, calls.Started):
        return begun.call
    assert isinstance(begun, Outcome)
    hear(order, placement, trading, begun)
    return Again()


def deadline(placement: Placement, trading: TradingRules) -> datetime:
    return placement.sent_at + timedelta(minutes=trading.remainder_minutes)


def hear(order: Order, placement: Placement, trading: TradingRules, outcome: Outcome) -> None:
    did, placement.calling = placement.calling, ""
    now = timezone.now()
    report = Report.model_validate(outcome.result) if outcome.ok and did != "cancel" else None
    doubt = report and (
        fills.excess(order, placement, report) or fills.contradiction(placement, report)
    )
    said = (
        f"The venue's report cannot be right: {doubt}"
        if doubt
        else _in_words(report) or outcome.detail
    )
    placement.note(
        _LABELS[did], "unknown" if doubt else outcome.verdict.value, f"{said or 'Asked'}."
    )
    placement.next_at = now + POLL
    order.waiting_for = ""
    order.save()

    if did == "cancel":
        placement.cancel_sent, placement.next_at = True, now
    elif report and not doubt and report.status != "absent":
        effects.conclude(order.subject, "", applied=True, how=said, result=outcome.result)
        # One that stays open after being cancelled is getting nowhere too.
        placement.unclear = placement.unclear + 1 if placement.cancel_sent else 0
        fills.record(order, placement, report)
    elif report and not doubt:
        not_placed(
            order, placement, "The look-up shows that it never arrived.", Outcome(Verdict.TRANSIENT)
        )
    elif did == "place" and outcome.verdict in (Verdict.TRANSIENT, Verdict.PERSISTENT):
        not_placed(order, placement, f"{outcome.detail}.", outcome)
    elif did == "place":
        # Looking sooner could miss a request that is still on its way.
        placement.state = Placement.State.OPEN if outcome.ok else Placement.State.UNKNOWN
        placement.next_at = max(now, placement.sent_at + calling.TIMEOUT) + SETTLE
    elif doubt or placement.state != Placement.State.OPEN or now >= deadline(placement, trading):
        placement.unclear += 1
        placement.next_at = now + RETRY.pause_after(placement.unclear)
    placement.save()


def not_placed(order: Order, placement: Placement, reason: str, outcome: Outcome) -> None:
    """Ends an attempt that is known to have come to nothing, and allows another within bounds."""
    effects.conclude(order.subject, "", applied=False, how=reason)
    placement.state = Placement.State.NOT_PLACED
    placement.save()
    tries = list(order.placements.filter(round=order.round))
    again_at = RETRY.next_attempt(
        attempts_made=len(tries),
        began_at=tries[0].sent_at,
        now=timezone.now(),
        retry_after=outcome.retry_after,
    )
    if again_at and outcome.verdict is Verdict.TRANSIENT:
        order.place_at = again_at
        order.save()
    else:
        lifecycle.move(order, "fail", reason=reason)


def _in_words(report: Report | None) -> str:
    if report is None or report.status == "absent":
        return "The venue has no such order" if report else ""
    filled, cost = money.rounded(report.filled), money.about(report.cost)
    return f"{report.status.capitalize()}: {filled} filled, for {cost}"

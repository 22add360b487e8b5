"""Follows an attempt until the venue has told us how it ended, or a person has."""

from datetime import datetime, timedelta

from django.utils import timezone

from orchestration.core.models import IncidentKind
from orchestration.core.outbound import calls, ledger, reconcile
from orchestration.core.outbound.gate import Held
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.queue.handlers import Again, Done, Later, Next
from orchestration.core.queue.retry import Budget, RetryPolicy
from orders import fills, lifecycle, money, placing
from orders.models import Order, Placement, TradingRules, Venue
from orders.venues import calling
from orders.venues.protocol import Failure, Report

RETRY = RetryPolicy(attempts=3, delay=timedelta(seconds=5), within=timedelta(minutes=10))
LOOKS = RetryPolicy(attempts=4, delay=RETRY.delay, within=RETRY.within)
SHOWS_WITHIN = timedelta(seconds=10)
POLL = timedelta(seconds=5)
_LABELS = {"place": "Place", "look": "Look-up", "cancel": "Cancel the remainder"}


def follow(order: Order, placement: Placement, trading: TradingRules) -> Next:
    now = timezone.now()
    if placement.unclear >= LOOKS.attempts:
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
        "quantity": placement.quantity,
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
    fault = report and (
        fills.excess(order, placement, report) or fills.contradiction(placement, report)
    )
    if fault:
        report = None
        outcome = Outcome(Verdict.UNKNOWN, f"The venue's report cannot be right: {fault}")
    said = _in_words(report) or outcome.detail
    placement.note(_LABELS[did], outcome.verdict.value, f"{said.rstrip('.') or 'Asked'}.")
    placement.next_at = now + POLL
    order.waiting_for = ""
    order.save()

    if did == "cancel":
        placement.cancel_sent, placement.next_at = True, now
    elif report and report.status != "absent":
        ledger.conclude(order.subject, "", applied=True, how=said, result=outcome.result)
        # One that stays open after being cancelled is getting nowhere too.
        placement.unclear = placement.unclear + 1 if placement.cancel_sent else 0
        fills.record(order, placement, report)
    elif did == "place":
        _hear_failure(order, placement, outcome, has_arrived=bool(fault))
    elif fault or placement.state != Placement.State.OPEN or now >= deadline(placement, trading):
        placement.unclear += 1
        found = False if report else None
        _follow(
            order, placement, reconcile.after_look(_doubt(order, placement), outcome, found=found)
        )
    placement.save()


def _hear_failure(order: Order, placement: Placement, outcome: Outcome, has_arrived: bool) -> None:
    facts = Failure.model_validate(outcome.result or {})
    if outcome.verdict is not Verdict.UNKNOWN:
        not_placed(order, placement, outcome, is_too_small=facts.is_too_small)
        return
    placement.state = Placement.State.OPEN if has_arrived else Placement.State.UNKNOWN
    placement.is_traceable = facts.is_traceable
    placement.is_running = reconcile.is_still_running(False, outcome)
    placement.refusal = outcome.detail if facts.is_refusal else ""
    _follow(order, placement, reconcile.after_send(_doubt(order, placement), outcome))


def _doubt(order: Order, placement: Placement) -> reconcile.Doubt:
    return reconcile.Doubt(
        now=timezone.now(),
        can_arrive_until=placement.sent_at + calling.TIMEOUT,
        shows_within=SHOWS_WITHIN,
        policy=LOOKS,
        looks=Budget(placement.unclear),
        is_running=placement.is_running,
        # Only ccxt stands between our id and the wire.
        is_traceable=placement.is_traceable or order.position.venue.kind != Venue.Kind.CCXT,
    )


def _follow(order: Order, placement: Placement, following: reconcile.Next) -> None:
    if isinstance(following, reconcile.LookUp):
        placement.next_at = following.at
    elif isinstance(following, reconcile.Settled):
        verdict = Verdict.PERSISTENT if placement.refusal else Verdict.TRANSIENT
        not_placed(order, placement, Outcome(verdict, placement.refusal or following.how))
    else:
        assert isinstance(following, reconcile.AskPerson)  # nothing is resent while in doubt
        placement.note(_LABELS["look"], Verdict.UNKNOWN.value, f"{following.reason}.")
        placement.unclear = LOOKS.attempts


def not_placed(
    order: Order, placement: Placement, outcome: Outcome, *, is_too_small: bool = False
) -> None:
    """Ends an attempt that is known to have come to nothing, and allows another within bounds."""
    reason = f"{outcome.detail.rstrip('.')}."
    ledger.conclude(order.subject, "", applied=False, how=reason)
    placement.state = Placement.State.NOT_PLACED
    placement.save()
    tries = list(order.placements.filter(round=order.round))
    spent = Budget(len(tries), tries[0].sent_at)
    if again_at := RETRY.after(outcome, spent, now=timezone.now()):
        order.place_at = again_at
        order.save()
    elif not (is_too_small and fills.write_off(order, placement)):
        lifecycle.move(order, "fail", reason=reason)


def _in_words(report: Report | None) -> str:
    if report is None or report.status == "absent":
        return "The venue has no such order" if report else ""
    filled, cost = money.rounded(report.filled), money.about(report.cost)
    return f"{report.status.capitalize()}: {filled} filled, for {cost}"

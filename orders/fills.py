"""Records what a venue reports of an attempt. The order and its position are locked."""

from orchestration.core import audit
from orchestration.core.actors import ENGINE
from orchestration.core.queue import jobs
from orders import lifecycle, money, prices
from orders.models import Fill, Order, Placement, Position
from orders.venues.protocol import Report


def record(order: Order, placement: Placement, report: Report) -> None:
    """Takes up the report's running totals, and ends the order if the venue has."""
    _take_up(order, placement, report)
    placement.venue_id = report.id or placement.venue_id
    if report.status == "open":
        placement.state = Placement.State.OPEN
        placement.save()
        return
    whole = report.status == "filled" or placement.filled == placement.quantity
    placement.state = Placement.State.FILLED if whole else Placement.State.CLOSED
    placement.save()
    if whole:
        lifecycle.move(
            order,
            "execute",
            reason=f"Filled {money.rounded(order.filled)} for {money.about(order.cost)}.",
        )
    else:
        who = (
            "Its remainder was cancelled at its deadline"
            if placement.cancel_sent
            else f"The venue {report.status} it"
        )
        share = f"{money.rounded(placement.filled)} of {money.rounded(placement.quantity)}"
        lifecycle.move(order, "fail", reason=f"{who}, with {share} filled.")


def contradiction(order: Order, placement: Placement, report: Report) -> str:
    """Why the report cannot be taken up, if it cannot."""
    if report.filled > placement.quantity:
        return f"more is filled than the {money.rounded(placement.quantity)} ordered"
    if order.action == "buy" and report.cost > order.amount:
        return f"it cost {money.about(report.cost)}, but {money.dollars(order.amount)} was approved"
    if report.filled < placement.filled:
        return f"{money.rounded(placement.filled)} was already known to be filled"
    if report.status == "absent" and placement.state == Placement.State.OPEN:
        return "it was known to be open"
    return ""


def _take_up(order: Order, placement: Placement, report: Report) -> None:
    quantity = money.minus(report.filled, placement.filled)
    if quantity <= 0:
        return
    cost, fee = (
        money.minus(report.cost, placement.cost),
        max(money.minus(report.fee, placement.fee), money.ZERO),
    )
    first = not placement.filled
    Fill.objects.create(placement=placement, quantity=quantity, cost=cost, fee=fee)
    placement.filled, placement.cost = report.filled, report.cost
    placement.fee = money.total(placement.fee, fee)

    position: Position = order.position
    if order.action == "buy":
        position.quantity = money.total(position.quantity, money.minus(quantity, fee))
        position.cost = money.total(position.cost, cost)
        if first:
            position.stop_loss = order.stop_loss or position.stop_loss
            position.take_profit = order.take_profit or position.take_profit
    else:
        left = max(money.minus(position.quantity, money.total(quantity, fee)), money.ZERO)
        position.cost = money.over(money.times(position.cost, left), position.quantity or 1)
        position.quantity = left
        # What is left of "all" is dust that the venue would not take.
        if not left or (
            order.amount is None and report.status == "filled" and left < quantity / 100
        ):
            position.stop_loss, position.take_profit = None, []
    position.save()
    audit.record("order.filled", subject=order.subject, actor=ENGINE, after=money.plain(quantity))
    if position.venue.is_real:
        jobs.enqueue(prices.WATCH, subject=position.subject)

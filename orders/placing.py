"""Checks an approved order once more, and commits the intent to send it."""

import secrets
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import IncidentKind
from orchestration.core.outbound import calls
from orchestration.core.outbound.gate import RECHECK, Held
from orchestration.core.outcomes import Outcome
from orchestration.core.queue import jobs
from orchestration.core.queue.handlers import Done, Later, Next
from orders import lifecycle, money, prices, rules, selectors, services
from orders.models import Order, Placement, TradingRules
from orders.venues import calling

# How long a buy waits for a fresh price before a person is told.
PRICE_GRACE = timedelta(seconds=30)


def place(order: Order, trading: TradingRules) -> Next:
    """The order, the trading rules and the position are locked, so what it reserves is exact."""
    position, now = order.position, timezone.now()
    assert order.place_at is not None
    if order.expires_at and now >= order.expires_at:
        expire(order)
        return Done()
    if now < order.place_at:
        return Later(order.place_at)
    if order.action == "buy" and position.venue.is_real and not position.has_fresh_price:
        return _wait_for_price(order)
    try:
        quantity, price = _size(order, trading)
    except Refused as refusal:
        lifecycle.move(order, "fail", reason=refusal.detail)
        return Done()

    client_id = _client_id(order)
    details = {
        "side": order.action,
        "client_id": client_id,
        "quantity": quantity,
        "price": price,
        # Only an attempt in doubt is followed by a second call.
        "was_in_doubt": order.placements.filter(client_id=client_id, calls__gt=1).exists(),
    }
    begun = calls.begin(
        calling.sender(order.subject, position, trading.team, revision=1),
        calling.request("place", position, **details),
        timeout=calling.TIMEOUT,
        key=f"{order}, attempt {order.placements.count() + 1}",
    )
    if isinstance(begun, Held):
        return wait(order, begun.reason, Later(begun.until, begun.by))
    if not isinstance(begun, calls.Started):
        said = (
            begun.detail if isinstance(begun, Outcome) else "The ledger already holds this attempt."
        )
        lifecycle.move(order, "fail", reason=said)
        return Done()

    placement = Placement(
        order=order,
        round=order.round,
        client_id=client_id,
        quantity=quantity,
        price=price,
        sent_at=begun.sent_at,
    )
    placement.calling, placement.calls = "place", 1
    placement.note("Place", "sending", f"{order.action.capitalize()} {money.rounded(quantity)}.")
    placement.save()
    order.waiting_for = ""
    order.save()
    for incident in incidents.open_for(order.subject).filter(code=lifecycle.NO_PRICE):
        incidents.close(incident, "recovered", note="A fresh price arrived.")
    return begun.call


def _client_id(order: Order) -> str:
    """A resend keeps its id, so that the venue can refuse it if the first has arrived after all."""
    last = order.placements.last()
    if last and last.state == Placement.State.NOT_PLACED:
        return last.client_id
    return f"o{secrets.token_hex(8)}"  # short and plain, to suit the strictest exchanges


def expire(order: Order) -> None:
    lifecycle.move(order, "expire", reason="It was not placed before its price went stale.")


def wait(order: Order, reason: str, later: Later) -> Later:
    order.waiting_for = reason
    order.save()
    return later


def _wait_for_price(order: Order) -> Next:
    position, now = order.position, timezone.now()
    assert order.place_at is not None
    jobs.enqueue(prices.WATCH, subject=position.subject)
    reason = f"{position.venue} has no fresh price for {position}."
    tell_at = order.place_at + PRICE_GRACE
    if now >= tell_at:
        next_action = "Mend the price feed, and it is placed by itself; or cancel it."
        lifecycle.ask(
            order,
            IncidentKind.BLOCKED,
            lifecycle.NO_PRICE,
            f"The buy is waiting: {reason}",
            next_action,
        )
    return wait(
        order, reason, Later(tell_at if now < tell_at else now + RECHECK, prices.queue_of(position))
    )


def _size(order: Order, trading: TradingRules) -> tuple[Decimal, Decimal | None]:
    """The quantity and price to send. Raises Refused if it must not be sent."""
    if not order.is_intact:
        raise Refused("changed", "Its terms were changed in the database after it was proposed.")
    if refusal := services.refuse_limits(order, trading):
        raise refusal
    position = order.position
    price = position.price or order.entry_price
    if order.action == "buy":
        if refusal := rules.refuse_past_stop(price=price, stop=order.stop_loss):
            raise refusal
        if position.venue.is_real:
            price = rules.highest_price(
                price=price, entry=order.entry_price, drift_percent=trading.drift_percent
            )
        if quantity := money.over(order.amount, price):
            return quantity, price
        raise Refused("too_small", "The amount buys nothing at this price.")

    free = selectors.free_to_sell(position)
    wanted = money.minus(order.quantity, order.filled)
    quantity = wanted if order.amount else min(wanted, free)
    if not 0 < quantity <= free:
        raise Refused(
            "over_position",
            f"A sell cannot exceed the position, and {money.rounded(free)} is free to sell.",
        )
    return quantity, price or position.average_price

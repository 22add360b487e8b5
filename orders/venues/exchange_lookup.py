"""Finds an order at an exchange, and reads how much of it has filled."""

from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone

from orchestration.core.outcomes import Outcome, Verdict
from orders import money
from orders.venues import supported
from orders.venues.exchange_errors import ccxt_library, describe, expected_errors
from orders.venues.protocol import Instruction, reported

_LISTS_REACH_BACK = timedelta(hours=23)
# Exchanges page their lists, some as short as this, so a longer one may have been cut off.
_SURELY_WHOLE = 20
_CLOCK_SLACK = timedelta(minutes=15)
_STATUS = {
    "open": "open",
    "closed": "filled",
    "canceled": "cancelled",
    "expired": "cancelled",
    "rejected": "rejected",
}


def look_up(exchange: Any, instruction: Instruction, pair: str) -> Outcome:
    assert instruction.since is not None
    past = past_lists(exchange)
    problem = "It is not in the exchange's lists, but they may be incomplete"
    is_recent = timezone.now() < instruction.since + _LISTS_REACH_BACK
    conclusive = exchange.id in supported.TRACEABLE and is_recent
    by_id = ["fetchOrder"] if instruction.venue_id and exchange.has.get("fetchOrder") else []
    # Open ones before past ones, so that an order which closes meanwhile is not missed by both.
    for source in (*by_id, "fetchOpenOrders", *past):
        try:
            if source in by_id:
                order = exchange.fetch_order(instruction.venue_id, pair)
                orders = [order] if order.get("status") else []
            else:
                orders = read_list(exchange, source, pair, instruction.since)
        except ccxt_library().ExchangeError as error:  # the next source may still have it
            problem, conclusive = describe(error, instruction.venue), False
            continue
        for order in orders:
            same_id = bool(instruction.venue_id) and order.get("id") == instruction.venue_id
            # Some exchanges put a prefix on the id.
            if same_id or instruction.client_id in (order.get("clientOrderId") or ""):
                return report_of(exchange, instruction, order, pair)
        conclusive &= len(orders) < _SURELY_WHOLE and all(
            each.get("clientOrderId") for each in orders
        )
    if conclusive:
        return reported(instruction, {"status": "absent"})
    return Outcome(Verdict.TRANSIENT, problem)


def read_list(exchange: Any, listing: str, pair: str, sent_at: datetime) -> list[dict[str, Any]]:
    since = int((sent_at - _CLOCK_SLACK).timestamp() * 1000)
    return list(getattr(exchange, listing)(pair, None if listing == "fetchOpenOrders" else since))


def past_lists(exchange: Any) -> list[str]:
    if exchange.id in supported.SPOT_LISTS:
        return supported.SPOT_LISTS[exchange.id]
    for whole in ("fetchOrders", "fetchCanceledAndClosedOrders"):
        if exchange.has.get(whole):
            return [whole]
    if not exchange.has.get("fetchClosedOrders"):
        return []
    return [name for name in ("fetchClosedOrders", "fetchCanceledOrders") if exchange.has.get(name)]


def report_of(exchange: Any, instruction: Instruction, order: dict[str, Any], pair: str) -> Outcome:
    filled, taken = (Decimal(str(order.get(name) or 0)) for name in ("filled", "amount"))
    asked = Decimal(rounded_down(exchange, pair, "amount", instruction.quantity))
    is_short = filled < taken or money.times(filled, 100) < money.times(asked, 99)
    # Many exchanges answer a new order with only its id.
    status = _STATUS.get(order.get("status") or "", "open")
    fees = [fee for fee in _fees(exchange, order) if fee.get("currency") == instruction.symbol]
    report = {
        "status": "cancelled" if status == "filled" and is_short else status,
        "id": order.get("id") or "",
        "filled": filled,
        "cost": str(order.get("cost") or 0),
        "fee": money.sum_of(Decimal(str(fee["cost"] or 0)) for fee in fees),
    }
    return reported(instruction, report)


def rounded_down(exchange: Any, pair: str, what: str, number: Decimal) -> str:
    step, mode = exchange.market(pair)["precision"][what], exchange.precisionMode
    if step is None:
        return money.plain(number)
    step = float(step) if mode == ccxt_library().TICK_SIZE else int(step)
    return str(
        exchange.decimal_to_precision(money.plain(number), ccxt_library().TRUNCATE, step, mode)
    )


def _fees(exchange: Any, order: dict[str, Any]) -> list[dict[str, Any]]:
    """A buy's fee may come out of the asset, and some exchanges show it only on the trades."""
    fees = [fee for fee in order.get("fees") or [] if fee.get("cost") is not None]
    if not fees and order.get("side") == "buy" and order.get("status") != "open":
        with suppress(*expected_errors()):  # the order's own news must not be lost for this
            trades = exchange.fetch_order_trades(order["id"], order["symbol"])
            fees = [trade["fee"] for trade in trades if trade.get("fee")]
    return fees

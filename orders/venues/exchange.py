"""Any exchange that ccxt knows, if it can list open and closed orders with their client ids."""

import json
import re
import time
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from typing import Any

from orchestration.core import sealing
from orchestration.core.actions import Invocation
from orchestration.core.errors import Invalid
from orchestration.core.outbound.credentials import Credentials
from orchestration.core.outbound.outcomes import Outcome, Verdict, unanswered
from orders import money
from orders.venues.protocol import Instruction, reported

# Exchanges page their lists, some as short as this, so a longer one may have been cut off.
_SURELY_WHOLE = 20
_CLOCK_SLACK = timedelta(minutes=15)
_MARKETS_LAST_SECONDS = 3600
_STATUS = {
    "open": "open",
    "closed": "filled",
    "canceled": "cancelled",
    "expired": "cancelled",
    "rejected": "rejected",
}

_markets: dict[str, tuple[float, Any]] = {}


def _ccxt() -> Any:
    try:
        import ccxt
    except ImportError as error:
        raise Invalid("no_ccxt", "Exchanges need the extra: pip install '.[exchange]'.") from error
    return ccxt


def connect(name: str, settings: dict[str, Any], api_url: str = "") -> Any:
    if name not in _ccxt().exchanges:
        raise Invalid("unknown_exchange", f"ccxt knows no exchange named {name!r}.")
    try:
        exchange = getattr(_ccxt(), name)(settings)
        exchange.options["maxRetriesOnFailure"] = 0
        usable = exchange.has.get("fetchOpenOrders") and _past_lists(exchange)
    except (TypeError, ValueError, AttributeError) as error:
        raise Invalid("bad_credentials", "ccxt cannot use those settings.") from error
    if not usable:
        raise Invalid(
            "cannot_look_up",
            f"{name} cannot list open and closed orders, so a timeout could not be settled.",
        )
    exchange.number = str  # never floats
    if api_url:
        exchange.urls["api"] = _moved(exchange.urls["api"], api_url)
    return exchange


def perform(instruction: Instruction, call: Invocation) -> Outcome:
    venue = instruction.venue
    settings = json.loads(sealing.unseal(venue["sealed_settings"]))
    exchange = connect(venue["exchange"], settings, venue["api_url"])
    pair = f"{instruction.symbol}/{venue['quote']}"
    fetch, sent = exchange.fetch, []

    def fetch_in_time(url: str, method: str = "GET", *more: Any) -> Any:
        if (left := call.deadline - time.monotonic()) <= 0:
            raise _ccxt().RequestTimeout("The deadline passed before the request was sent")
        exchange.timeout = left * 1000
        sent.append(method)
        return fetch(url, method, *more)

    exchange.fetch = fetch_in_time
    try:
        try:
            _load_markets(exchange, venue["sealed_settings"])
        finally:
            sent.clear()  # none of that was the order
        return _carry_out(exchange, instruction, pair)
    except _ccxt().BaseError as error:
        secrets = tuple(value for value in settings.values() if isinstance(value, str))
        # Its messages quote the URL, whose query holds a signature.
        said = Credentials(secrets=secrets).redact(re.sub(r"\?\S+", "", str(error)))
        may_be_placed = instruction.do == "place" and bool(sent)
        if may_be_placed and len(sent) > 1:  # the error may be about a follow-up request
            return unanswered(f"{type(error).__name__}: {said}", writes=True)
        return _failure(error, f"{type(error).__name__}: {said}", writes=may_be_placed)


def _carry_out(exchange: Any, instruction: Instruction, pair: str) -> Outcome:
    if instruction.do == "price":
        ticker = exchange.fetch_ticker(pair)
        return Outcome(Verdict.OK, result={"price": ticker["last"], "at": ticker.get("datetime")})
    if instruction.do == "look":
        return _look_up(exchange, instruction, pair)
    if instruction.do == "cancel":
        exchange.cancel_order(instruction.venue_id, pair)
        return Outcome(Verdict.OK)
    limit = None
    if instruction.side == "buy" and instruction.price:
        # Rounding to the nearest tick could go up, and so pass the approved amount.
        tick, mode = exchange.market(pair)["precision"]["price"], exchange.precisionMode
        tick = float(tick) if mode == _ccxt().TICK_SIZE else int(tick)
        limit = exchange.decimal_to_precision(
            money.plain(instruction.price), _ccxt().TRUNCATE, tick, mode
        )
    quantity = exchange.amount_to_precision(pair, money.plain(instruction.quantity))
    kind, ours = "limit" if limit else "market", {"clientOrderId": instruction.client_id}
    placed = exchange.create_order(pair, kind, instruction.side, quantity, limit, ours)
    return _report(exchange, instruction, placed)


def _look_up(exchange: Any, instruction: Instruction, pair: str) -> Outcome:
    assert instruction.since is not None
    since = int((instruction.since - _CLOCK_SLACK).timestamp() * 1000)
    past = _past_lists(exchange)
    conclusive = past != ["fetchClosedOrders"]  # which may leave out cancelled ones
    # Open ones first, so that an order which closes meanwhile is not missed by both.
    for listing in ("fetchOpenOrders", *past):
        orders = getattr(exchange, listing)(pair, since if listing in past else None)
        for order in orders:
            same_id = bool(instruction.venue_id) and order.get("id") == instruction.venue_id
            # Some exchanges put a prefix on the id.
            if same_id or instruction.client_id in (order.get("clientOrderId") or ""):
                return _report(exchange, instruction, order)
        conclusive &= len(orders) < _SURELY_WHOLE and all(
            each.get("clientOrderId") for each in orders
        )
    if conclusive:
        return reported(instruction, {"status": "absent"})
    return Outcome(
        Verdict.PERSISTENT, "It is not in the exchange's lists, but they may be incomplete"
    )


def _past_lists(exchange: Any) -> list[str]:
    for whole in ("fetchOrders", "fetchCanceledAndClosedOrders"):
        if exchange.has.get(whole):
            return [whole]
    if not exchange.has.get("fetchClosedOrders"):
        return []
    return [name for name in ("fetchClosedOrders", "fetchCanceledOrders") if exchange.has.get(name)]


def _report(exchange: Any, instruction: Instruction, order: dict[str, Any]) -> Outcome:
    filled, asked = (Decimal(str(order.get(name) or 0)) for name in ("filled", "amount"))
    # Many exchanges answer a new order with only its id.
    status = _STATUS.get(order.get("status") or "", "open")
    fees = [fee for fee in _fees(exchange, order) if fee.get("currency") == instruction.symbol]
    report = {
        "status": "cancelled" if status == "filled" and filled < asked else status,
        "id": order.get("id") or "",
        "filled": filled,
        "cost": str(order.get("cost") or 0),
        "fee": money.sum_of(Decimal(str(fee["cost"] or 0)) for fee in fees),
    }
    return reported(instruction, report)


def _fees(exchange: Any, order: dict[str, Any]) -> list[dict[str, Any]]:
    """A buy's fee may come out of the asset, and some exchanges show it only on the trades."""
    fees = [fee for fee in order.get("fees") or [] if fee.get("cost") is not None]
    if not fees and order.get("side") == "buy" and order.get("status") != "open":
        with suppress(_ccxt().BaseError):  # the order's own news must not be lost for this
            trades = exchange.fetch_order_trades(order["id"], order["symbol"])
            fees = [trade["fee"] for trade in trades if trade.get("fee")]
    return fees


def _failure(error: Exception, detail: str, *, writes: bool) -> Outcome:
    ccxt = _ccxt()
    turned_away = (ccxt.RateLimitExceeded, ccxt.DDoSProtection, ccxt.InvalidNonce)
    refused = (ccxt.InsufficientFunds, ccxt.InvalidOrder, ccxt.AuthenticationError, ccxt.BadRequest)
    if isinstance(error, turned_away):
        return Outcome(Verdict.TRANSIENT, detail)
    if isinstance(error, refused) and not isinstance(error, ccxt.DuplicateOrderId):
        return Outcome(Verdict.PERSISTENT, detail)
    return unanswered(detail, writes=writes)


def _load_markets(exchange: Any, key: str) -> None:
    """Each call has an instance of its own, for its deadline, but they share the slow download."""
    loaded_at, loaded = _markets.get(key, (0, None))
    if loaded and time.monotonic() - loaded_at < _MARKETS_LAST_SECONDS:
        exchange.set_markets_from_exchange(loaded)
        exchange.options.update(loaded.options)
    else:
        exchange.load_markets()
        _markets[key] = time.monotonic(), exchange


def _moved(urls: Any, origin: str) -> Any:
    if isinstance(urls, dict):
        return {name: _moved(url, origin) for name, url in urls.items()}
    return re.sub(r"^https?://[^/]+", origin.rstrip("/"), urls) if isinstance(urls, str) else urls

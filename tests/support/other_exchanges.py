"""Loopback exchanges for the real ccxt library. Their fields are those that its parsers read."""

import json
import socket
import time
from datetime import timedelta
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

import ccxt
from django.utils import timezone

from orchestration.core.queue import jobs
from orders import prices
from orders.models import Position, Venue
from orders.venues import exchange as exchanges
from orders.venues import setup
from tests.support.partner import Partner

QUANTITY = "39.6"
SETTINGS = {
    "apiKey": "a" * 32,
    "secret": "ab" * 16,
    "password": "password",
    "uid": "7",
    "login": "login",
    "accountId": "7",
    "privateKey": "0x" + "01" * 32,
    "walletAddress": "0x" + "02" * 20,
    "enableRateLimit": False,
    "options": {"operatorId": 7, "tradingAccountId": "7"},
}
_ORDERLY = {"secret": "4vJ9JU1bJJE96FWSJKvHsmmFADCg4gpZQff4P3bkLKi"}  # 32 bytes, in base 58
OWN_SETTINGS = {
    "backpack": {"secret": "A" * 43 + "="},  # 32 bytes, in base 64
    "cex": {"options": {"createOrder": {"accountId": "7"}}},
    "lbank": {"secret": "short"},  # a long one is taken for an RSA key
    "modetrade": _ORDERLY,
    "woofipro": _ORDERLY,
}
# What some exchanges are asked before an order.
ACCOUNT_READS = {
    "/v1/account/accounts": {"data": [{"id": 7, "type": "spot"}]},
    "/trading-api/v1/users/hmac/login": {"token": "t"},
    "/AP/GetUserAccounts": [7],
    "/v5/user/query-api": {"retCode": 0, "result": {"uta": 1}},
    "/v5/account/info": {"retCode": 0, "result": {}},
}


def keep_to_loopback(monkeypatch):
    resolve = socket.getaddrinfo

    def resolve_loopback(host, *more, **options):
        assert host in ("127.0.0.1", "localhost"), f"a request was aimed at {host}"
        return resolve(host, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)


def fields_of(request):
    text = request.body.decode().strip("[]")  # OKX is sent a batch of one
    body = json.loads(text) if text.startswith("{") else dict(parse_qsl(text))
    return dict(parse_qsl(urlsplit(request.target).query)) | body | body.get("params", {})


class AnyExchange(Partner):
    """Takes the request that holds our quantity for an order, and lists nothing."""

    def __init__(self):
        super().__init__()
        self.placings, self.orders, self.faults = [], [], []

    def open_venue(self, name, actor, **more):
        """Adds the venue, with one market already loaded and a position to sell."""
        settings = SETTINGS | OWN_SETTINGS.get(name, {}) | more
        setup.save_venue(
            name="base", exchange=name, api_url=self.url, settings=settings, actor=actor
        )
        venue, loaded = Venue.objects.get(name="base"), exchanges.connect(name, settings)
        in_steps = loaded.precisionMode == ccxt.TICK_SIZE
        market = {
            "id": "1" if name == "ndax" else "ABC-USDT",
            "numericId": 1,
            "symbol": "ABC/USDT",
            "base": "ABC",
            "quote": "USDT",
            "baseId": "ABC",
            "quoteId": "USDT",
            "type": "spot",
            "spot": True,
            "valueScale": 8,
            "precision": {"amount": 0.1, "price": 0.01} if in_steps else {"amount": 4, "price": 4},
            "info": {"orderTypes": ["LIMIT", "MARKET"]},
        }
        loaded.set_markets([loaded.safe_market_structure(market)])
        if name == "bitmex":
            loaded.currencies["ABC"]["precision"] = 1e-8
        exchanges._markets[venue.sealed_settings] = time.monotonic(), loaded
        position = Position.objects.create(
            venue=venue, symbol="ABC", chain="base", quantity=Decimal(QUANTITY), cost=50
        )
        jobs.enqueue(prices.WATCH, subject=position.subject, at=timezone.now() + timedelta(days=1))

    def plan(self, answer, *, accepted):
        self.faults.append((answer, accepted))

    def _script_for(self, path):
        return self._scripts.get(path) or [self._serve]

    def _serve(self, request):
        path = urlsplit(request.target).path
        if path in ACCOUNT_READS:
            return 200, ACCOUNT_READS[path]
        if not self.is_order(request):
            return 200, self.read(path, fields_of(request))
        self.placings.append(request)
        answer, accepted = self.faults.pop(0) if self.faults else (None, True)
        if accepted:
            self.orders.append(self.filled(fields_of(request), str(len(self.orders) + 1)))
        return answer or (200, self.receipt(self.orders[-1]))

    def is_order(self, request):
        values = [str(value) for value in fields_of(request).values()]
        # Two exchanges scale it, and some nest it.
        return any(QUANTITY in each or each == "3960000000" for each in values)

    def filled(self, sent, order_id):
        return {}

    def receipt(self, order):
        return {}

    def read(self, path, asked):
        return {}


def _now():
    return int(time.time() * 1000)


class Binance(AnyExchange):
    def filled(self, sent, order_id):
        return {
            "symbol": sent["symbol"],
            "orderId": order_id,
            "clientOrderId": sent["newClientOrderId"],
            "time": _now(),
            "status": "FILLED",
            "origQty": QUANTITY,
            "executedQty": QUANTITY,
            "cummulativeQuoteQty": "49.5",
        }

    def receipt(self, order):
        return order

    def read(self, path, asked):
        return self.orders if path.endswith("/allOrders") else []


class Bybit(AnyExchange):
    def filled(self, sent, order_id):
        return {
            "symbol": sent["symbol"],
            "orderId": order_id,
            "orderLinkId": sent.get("orderLinkId", ""),
            "createdTime": str(_now()),
            "orderStatus": "Filled",
            "side": sent["side"],
            "qty": QUANTITY,
            "cumExecQty": QUANTITY,
            "cumExecValue": "49.5",
        }

    def receipt(self, order):
        return {"retCode": 0, "result": {"orderId": order["orderId"]}}

    def read(self, path, asked):
        return {"retCode": 0, "result": {"list": self.orders if path.endswith("/history") else []}}


class Coinbase(AnyExchange):
    def filled(self, sent, order_id):
        return {
            "product_id": sent["product_id"],
            "order_id": order_id,
            "client_order_id": sent["client_order_id"],
            "created_time": ccxt.Exchange.iso8601(_now()),
            "status": "FILLED",
            "side": sent["side"],
            "order_configuration": sent["order_configuration"],
            "filled_size": QUANTITY,
            "average_filled_price": "1.25",
        }

    def receipt(self, order):
        return {"success": True, "success_response": {"order_id": order["order_id"]}}

    def read(self, path, asked):
        if not path.endswith("/batch"):
            return {"order": self.orders[-1]} if "/historical/" in path else {}
        return {"orders": [] if asked.get("order_status") == "OPEN" else self.orders}


class CryptoCom(AnyExchange):
    def filled(self, sent, order_id):
        return {
            "instrument_name": sent["instrument_name"],
            "order_id": order_id,
            "client_oid": sent.get("client_oid", str(_now())),  # it makes one from the nonce
            "create_time": _now(),
            "status": "FILLED",
            "side": sent["side"],
            "quantity": QUANTITY,
            "cumulative_quantity": QUANTITY,
            "cumulative_value": "49.5",
        }

    def receipt(self, order):
        return {"code": 0, "result": {"order_id": order["order_id"]}}

    def read(self, path, asked):
        return {"code": 0, "result": {"data": self.orders if path.endswith("-history") else []}}


class Okx(AnyExchange):
    def filled(self, sent, order_id):
        return {
            "instId": sent["instId"],
            "instType": "SPOT",
            "ordId": order_id,
            "clOrdId": sent["clOrdId"],
            "cTime": str(_now()),
            "state": "filled",
            "side": sent["side"],
            "sz": QUANTITY,
            "accFillSz": QUANTITY,
            "avgPx": "1.25",
        }

    def receipt(self, order):
        return {"code": "0", "data": [{"ordId": order["ordId"], "sCode": "0"}]}

    def read(self, path, asked):
        return {"code": "0", "data": self.orders if asked.get("state") == "filled" else []}


class BingX(AnyExchange):
    def filled(self, sent, order_id):
        return {
            "symbol": sent["symbol"],
            "orderId": order_id,
            "clientOrderID": sent["newClientOrderId"],
            "time": _now(),
            "status": "FILLED",
            "origQty": QUANTITY,
            "executedQty": QUANTITY,
            "cummulativeQuoteQty": "49.5",
        }

    def receipt(self, order):
        return {"code": 0, "data": {"orderId": order["orderId"]}}

    def read(self, path, asked):
        if path.endswith("/query"):
            return {"code": 0, "data": self.orders[-1]}
        return {"code": 0, "data": {"orders": self.orders if "history" in path else []}}


class Poloniex(AnyExchange):
    def filled(self, sent, order_id):
        return {
            "symbol": sent["symbol"],
            "id": order_id,
            "state": "FILLED",
            "quantity": QUANTITY,
            "filledQuantity": QUANTITY,
            "avgPrice": "1.25",
        }

    def receipt(self, order):
        return {"id": order["id"]}

    def read(self, path, asked):
        return self.orders[-1] if path.startswith("/orders/") else []


DIALECTS = {
    "binance": Binance,
    "binanceus": Binance,
    "bingx": BingX,
    "bybit": Bybit,
    "coinbase": Coinbase,
    "cryptocom": CryptoCom,
    "okx": Okx,
    "poloniex": Poloniex,
}

"""A pretend partner on loopback. It misbehaves for certain ids, as real ones do."""

from collections import Counter
from typing import Any

from opsconsole.demo.serving import Answer, PretendService

UNPAID_ORDER, SLOW_ORDER = "4822", "4821"
FLAKY_INVOICE, BAD_INVOICE, BUSY_INVOICE = "INV-1001", "INV-1002", "INV-1003"
EXPIRED_CARD = "card-expired"
UNANSWERED_ADDRESS = "gateway-timeout@example.com"
SLOW_SECONDS = 8

_ITEM_FIELDS = {
    "/fulfilments": "order",
    "/shipments": "shipment",
    "/tracking": "order",
    "/invoices": "invoice",
    "/refunds": "refund",
    "/mail": "address",
    "/alerts": "title",
    "/enquiries": "email",
    "/reservations": "order",
    "/reservations/release": "order",
    "/charges": "order",
    "/charges/refund": "order",
}


class Sandbox(PretendService):
    def __init__(self) -> None:
        super().__init__()
        self.applied: Counter[tuple[str, str]] = Counter()  # its own ledger, by path and item
        self._keys_seen: set[str] = set()

    def read(self, path: str, query: dict[str, str]) -> Answer:
        order = query.get("order", "")
        if path == "/payments":
            return 200, {"order": order, "paid": order != UNPAID_ORDER}
        if path == "/fulfilments":
            return 200, {"items": [{"order": order}] * self.applied[path, order]}
        if path == "/invoices/due":
            return 200, {"items": [{"invoice": "INV-3001", "amount": "12.00"}]}
        if path == "/":
            return 200, {"name": "opsconsole sandbox", "pretend": True}
        return 404, {"error": "no such path"}

    def write(self, path: str, body: dict[str, Any], key: str) -> Answer:
        item = str(body.get(_ITEM_FIELDS.get(path, ""), ""))
        if path not in _ITEM_FIELDS:
            return 404, {"error": "no such path"}
        if item == BAD_INVOICE:
            return 422, {"error": "the customer's VAT number is not valid"}
        if item == BUSY_INVOICE:
            return 429, {"error": "too many requests"}
        if body.get("card") == EXPIRED_CARD:
            return 422, {"error": "the card has expired"}

        # Only these honour Idempotency-Key.
        repeated = (
            path in ("/invoices", "/refunds", "/shipments", "/mail") and key in self._keys_seen
        )
        self._keys_seen.add(key)
        self.applied[path, item] += not repeated
        if (path, item) == ("/fulfilments", SLOW_ORDER):
            self.closing.wait(SLOW_SECONDS)
        if item == FLAKY_INVOICE and not repeated:
            return 200, {"ok": False, "error": "API timeout"}
        if item == UNANSWERED_ADDRESS:
            return 504, {"error": "gateway timeout"}
        return 200 if path == "/alerts" else 201, {"id": f"sandbox-{self.applied.total()}"}

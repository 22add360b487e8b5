"""The demo's pretend partner on loopback. It misbehaves for certain ids, as real ones do."""

import json
import threading
from abc import ABC, abstractmethod
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

Answer = tuple[int, Any]
UNPAID_ORDER, SLOW_ORDER = "4822", "4821"
FLAKY_INVOICE, BAD_INVOICE, BUSY_INVOICE = "INV-1001", "INV-1002", "INV-1003"
EXPIRED_CARD = "card-expired"
UNANSWERED_ADDRESS = "gateway-timeout@example.com"
SLOW_SECONDS = 8
PAYOUTS: list[dict[str, Any]] = [
    {"id": f"po_{n:03}", "amount": 10_000 + 3719 * n} for n in range(1, 26)
]
_PAGE = 10


class PretendService(ABC):
    def __init__(self) -> None:
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @abstractmethod
    def read(self, path: str, query: dict[str, str]) -> Answer: ...

    @abstractmethod
    def write(self, path: str, body: dict[str, Any], key: str) -> Answer: ...


def _handler_for(service: PretendService) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            self._answer(*service.read(url.path, dict(parse_qsl(url.query))))

        def do_POST(self) -> None:
            try:
                body = dict(
                    json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
                )
            except (ValueError, TypeError):
                self._answer(400, {"error": "the body must be a JSON object"})
                return
            key = self.headers.get("Idempotency-Key", "")
            self._answer(*service.write(urlsplit(self.path).path, body, key))

        def _answer(self, status: int, body: Any) -> None:
            content = json.dumps(body).encode()
            with suppress(OSError):  # the caller may have timed out
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler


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
        if path == "/payouts":
            later = [each for each in PAYOUTS if each["id"] > query.get("starting_after", "")]
            return 200, {"data": later[:_PAGE], "has_more": len(later) > _PAGE}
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

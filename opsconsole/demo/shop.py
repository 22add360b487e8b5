"""The demo's small shop: its workflows, and the webhooks that a pretend Shopify and Stripe send."""

import hmac
import json
import threading
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx2
from django.db import transaction

from opsconsole.demo.workflows import publish_example
from orchestration.core.actors import Actor
from orchestration.core.inbound import webhooks
from orchestration.core.people import teams
from workflows.models import Workflow
from workflows.triggers import services

WORKFLOWS = ("shop-order", "shop-refund", "shop-invoice")
_MUG = {"sku": "MUG", "price": "19.90", "quantity": 3, "fulfillment_service": "north"}
_TEA = {"sku": "TEA", "price": "4.35", "quantity": 10, "fulfillment_service": "south"}
_ORDER = {
    "id": 1001,
    "financial_status": "paid",
    "currency": "EUR",
    "total_line_items_price": "103.20",
    "line_items": [_MUG, _TEA],
}
_REFUND = {
    "id": 7001,
    "order_id": 1001,
    "refund_line_items": [{"quantity": 1, "line_item": _MUG}],
    "transactions": [{"currency": "EUR"}],
}

Request = tuple[str, str, dict[str, str]]  # the webhook's name, the body and the headers


@transaction.atomic
def install() -> str | None:
    """Returns the secret of its webhooks, unless it was installed before."""
    if Workflow.objects.filter(name__in=WORKFLOWS).exists():
        return None
    actor, secret = Actor(teams.administrator_on_duty(), "demo"), webhooks.new_secret()
    for name in WORKFLOWS:
        publish_example(name, actor)
    for trigger in services.webhooks().filter(workflow__name__in=WORKFLOWS):
        services.renew_secret(trigger_id=trigger.pk, actor=actor, secret=secret)
    return secret


def requests(secret: str) -> Iterator[Request]:
    """The first order comes twice, the second is not paid for, and one invoice stays unpaid."""
    for order in (_ORDER, _ORDER, _ORDER | {"id": 1002, "financial_status": "pending"}):
        yield _from_shopify("shop-orders", order, secret)
    yield _from_shopify("shop-refunds", _REFUND, secret)
    yield _from_stripe("shop-invoices", "invoice.finalized", "in_1", secret)
    yield _from_stripe("shop-invoices", "invoice.finalized", "in_2", secret)
    yield _from_stripe("shop-payments", "invoice.paid", "in_1", secret)


def send_in_background(console_url: str, secret: str) -> None:
    """The console's port is bound already, so they wait there until its server is up."""

    def send() -> None:
        with suppress(httpx2.TransportError):  # it was stopped before it served
            for name, body, headers in requests(secret):
                url = f"{console_url}/api/v1/hooks/{name}/"
                httpx2.post(url, content=body, headers=headers, timeout=120, trust_env=False)

    threading.Thread(target=send, daemon=True).start()


def _from_shopify(name: str, data: dict[str, Any], secret: str) -> Request:
    body = json.dumps(data)
    signature = b64encode(hmac.digest(secret.encode(), body.encode(), "sha256")).decode()
    headers = {"X-Shopify-Hmac-Sha256": signature, "X-Shopify-Event-Id": f"event-{data['id']}"}
    return name, body, headers | {"Content-Type": "application/json"}


def _from_stripe(name: str, kind: str, invoice_id: str, secret: str) -> Request:
    invoice = {
        "id": invoice_id,
        "amount_due": 24900,
        "currency": "eur",
        "customer_email": "accounts@example.com",
    }
    body = json.dumps({"id": f"evt_{kind}_{invoice_id}", "type": kind, "data": {"object": invoice}})
    now = int(time.time())
    signature = hmac.digest(secret.encode(), f"{now}.{body}".encode(), "sha256").hex()
    headers = {"Stripe-Signature": f"t={now},v1={signature}"}
    return name, body, headers | {"Content-Type": "application/json"}

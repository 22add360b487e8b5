"""Delivers webhooks to the test's own site, signed by each sender's library where it has one."""

import hmac
import json
import time
import uuid
from base64 import b64encode
from datetime import UTC, datetime

import stripe
from slack_sdk.signature import SignatureVerifier
from standardwebhooks import Webhook

from workflows.models import Run
from workflows.triggers import services

SECRET = "whsec_" + "c2VjcmV0" * 4
PATH = "/api/v1/hooks/in/"
FORM = "application/x-www-form-urlencoded"


def mac(secret, body, algorithm="sha256"):
    return hmac.digest(secret.encode(), body, algorithm)


def standard(body, secret=SECRET, id=None, prefix="webhook"):
    id, now = id or str(uuid.uuid4()), datetime.now(UTC)
    signature = Webhook(secret).sign(id, now, body)
    headers = {"id": id, "timestamp": str(int(now.timestamp())), "signature": signature}
    return {f"{prefix}-{name}": value for name, value in headers.items()}


def from_stripe(body, secret=SECRET):
    signature = stripe.WebhookSignature.generate_signature_header(
        body.decode(), secret, int(time.time())
    )
    return {"Stripe-Signature": signature}


def from_slack(body, secret=SECRET):
    now = str(int(time.time()))
    signature = SignatureVerifier(secret).generate_signature(timestamp=now, body=body)
    return {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": signature}


def from_github(body, secret=SECRET, id="d1", event="push"):
    signature = f"sha256={mac(secret, body).hex()}"
    return {"X-Hub-Signature-256": signature, "X-GitHub-Delivery": id, "X-GitHub-Event": event}


def from_shopify(body, secret=SECRET, id="e1"):
    return {
        "X-Shopify-Hmac-Sha256": b64encode(mac(secret, body)).decode(),
        "X-Shopify-Event-Id": id,
    }


class Hook:
    def __init__(self, engine, client):
        self.engine, self.client = engine, client

    def publish(self, top=None, **trigger):
        top = {"triggers": [{"webhook": "in"} | trigger]} | (top or {})
        self.engine.publish(top=top, out={"end": "succeeded"})
        self.trigger, _ = services.renew_secret(
            trigger_id="in", actor=self.engine.actor, secret=SECRET
        )
        return self

    def post(self, body, headers, content_type="application/json", query=""):
        return self.client.generic("POST", PATH + query, body, content_type, headers=headers)

    def send(self, data, sign=standard, **options):
        body = json.dumps(data).encode()
        return self.post(body, sign(body, **options))

    def inputs(self):
        return list(Run.objects.order_by("pk").values_list("input", flat=True))

    def outcomes(self):
        return list(self.trigger.deliveries.order_by("pk").values_list("outcome", flat=True))

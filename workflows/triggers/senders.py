"""The webhook schemes of Stripe, GitHub and other senders: signatures, ids and answers."""

import hashlib
import hmac
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from orchestration.core.errors import Invalid, Unsigned
from orchestration.core.util.values import is_id, parse_json
from workflows.language.definition import Scheme
from workflows.triggers.incoming import FORM, Incoming

TOLERANCE = timedelta(minutes=5)
NO_MATCH = "No matching signature found"


@dataclass(frozen=True)
class Answer:
    status: int
    body: dict[str, Any] | str  # JSON, or else text of the `media_type`
    media_type: str = "text/plain"
    wait: timedelta | None = None  # for the end of the run that it names, before it is given


def refusal(reason: str) -> Unsigned:
    return Unsigned("bad_signature", f"The signature was refused: {reason}.")


class Sender:
    label: str
    issues_secret = False  # the sender chooses it, so one that is made here is of no use
    # If false, it is told that all is well about a delivery that is kept, or it would resend it
    # for days and then switch the webhook off.
    wants_refusals = False

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme

    def verify(self, incoming: Incoming, secret: str) -> None:
        """Raises Unsigned, with the reason."""
        raise NotImplementedError

    def check_secret(self, secret: str) -> None:
        """Raises Invalid if nothing could be signed with it."""

    def read(self, incoming: Incoming) -> Any:
        return incoming.data()

    def delivery_id(self, incoming: Incoming, data: Any) -> str:
        """Empty if it gives none."""
        return ""

    def handshake(self, incoming: Incoming, data: Any) -> Answer | None:
        """The answer, if the sender is only testing the address."""
        return None

    def acknowledge(self, result: dict[str, Any]) -> Answer:
        return Answer(200, result)


class Standard(Sender):
    label = "Standard Webhooks"
    wants_refusals = True

    def verify(self, incoming: Incoming, secret: str) -> None:
        headers = {
            f"webhook-{name}": incoming.header(f"webhook-{name}", f"svix-{name}")
            for name in ("id", "timestamp", "signature")
        }
        try:
            self.check_secret(secret)
            Webhook(secret).verify(incoming.body, headers, json_parse=False)
        except (WebhookVerificationError, Invalid) as error:
            raise refusal(str(error).rstrip(".")) from error

    def check_secret(self, secret: str) -> None:
        try:
            Webhook(secret)
        except Exception as error:  # the library's own kinds share no base
            detail = "A Standard Webhooks secret is base64, usually after whsec_."
            raise Invalid("bad_secret", detail) from error

    def read(self, incoming: Incoming) -> Any:
        # Its payloads are JSON objects, whatever a hand-made sender calls them.
        with suppress(Invalid):
            if not incoming.media_type.endswith("json") and isinstance(
                data := incoming.json(), dict
            ):
                return data
        return incoming.data()

    def delivery_id(self, incoming: Incoming, data: Any) -> str:
        return incoming.header("webhook-id", "svix-id")

    def acknowledge(self, result: dict[str, Any]) -> Answer:
        return Answer(200 if "outcome" in result else 201, result)


class Stripe(Sender):
    label = "Stripe"
    issues_secret = True

    def verify(self, incoming: Incoming, secret: str) -> None:
        parts = [
            each.strip().partition("=") for each in _header(incoming, "Stripe-Signature").split(",")
        ]
        sent_at = next((value for name, _, value in parts if name == "t"), "")
        expected = _mac(secret, f"{sent_at}.".encode() + incoming.body).hex()
        _require_match([expected], [value for name, _, value in parts if name == "v1"])
        _require_recent(sent_at)

    def delivery_id(self, incoming: Incoming, data: Any) -> str:
        return _field(data, "id")


class GitHub(Sender):
    label = "GitHub, Gitea or Forgejo"

    def verify(self, incoming: Incoming, secret: str) -> None:
        expected = f"sha256={_mac(secret, incoming.body).hex()}"
        _require_match([expected], [_header(incoming, "X-Hub-Signature-256")])

    def read(self, incoming: Incoming) -> Any:
        return _unwrapped(incoming)

    def delivery_id(self, incoming: Incoming, data: Any) -> str:
        return incoming.header("x-github-delivery", "x-gitea-delivery", "x-forgejo-delivery")

    def handshake(self, incoming: Incoming, data: Any) -> Answer | None:
        is_ping = incoming.header("x-github-event") == "ping"
        return Answer(200, {"outcome": "answered"}) if is_ping else None


class Shopify(Sender):
    label = "Shopify"
    issues_secret = True

    def verify(self, incoming: Incoming, secret: str) -> None:
        expected = b64encode(_mac(secret, incoming.body)).decode()
        _require_match([expected], [_header(incoming, "X-Shopify-Hmac-Sha256")])

    def delivery_id(self, incoming: Incoming, data: Any) -> str:
        return incoming.header("x-shopify-event-id", "x-shopify-webhook-id")


class Slack(Sender):
    label = "Slack"
    issues_secret = True

    def verify(self, incoming: Incoming, secret: str) -> None:
        sent_at = _header(incoming, "X-Slack-Request-Timestamp")
        expected = "v0=" + _mac(secret, f"v0:{sent_at}:".encode() + incoming.body).hex()
        _require_match([expected], [_header(incoming, "X-Slack-Signature")])
        _require_recent(sent_at)

    def read(self, incoming: Incoming) -> Any:
        return _unwrapped(incoming)

    def delivery_id(self, incoming: Incoming, data: Any) -> str:
        return _field(data, "event_id")

    def handshake(self, incoming: Incoming, data: Any) -> Answer | None:
        if _field(data, "ssl_check"):
            return Answer(200, "")
        is_test = _field(data, "type") == "url_verification"
        return Answer(200, {"challenge": _field(data, "challenge")}) if is_test else None

    def acknowledge(self, result: dict[str, Any]) -> Answer:
        return Answer(200, "")  # a body would be shown to whoever typed a slash command


class Twilio(Sender):
    label = "Twilio"
    issues_secret = True

    def verify(self, incoming: Incoming, secret: str) -> None:
        given, signed = _header(incoming, "X-Twilio-Signature"), self._signed_fields(incoming)
        settings = incoming.header("x-twilio-webhooks-signature-settings").upper()
        algorithm = "sha256" if "HMAC_SHA256" in settings else "sha1"
        query = f"?{incoming.query}" if incoming.query else ""
        expected = (
            b64encode(_mac(secret, f"{url}{query}{signed}".encode(), algorithm)).decode()
            for url in _with_and_without_port(incoming.url)
        )
        _require_match(expected, [given], f"{NO_MATCH} for the address {incoming.url}")

    def _signed_fields(self, incoming: Incoming) -> str:
        """A form's fields are signed. Any other body is covered by its hash in the address."""
        if digest := dict(incoming.parameters).get("bodySHA256"):
            _require_match([hashlib.sha256(incoming.body).hexdigest()], [digest])
            return ""
        if incoming.body and incoming.media_type != FORM:
            raise refusal("The body is not a form, and the address has no bodySHA256")
        try:
            return "".join(name + value for name, value in sorted(set(incoming.form())))
        except Invalid as error:
            raise refusal(error.detail.rstrip(".")) from error

    def delivery_id(self, incoming: Incoming, data: Any) -> str:
        return incoming.header("i-twilio-idempotency-token") or body_digest(incoming)

    def acknowledge(self, result: dict[str, Any]) -> Answer:
        return Answer(200, '<?xml version="1.0" encoding="UTF-8"?><Response/>', "text/xml")


class Hmac(Sender):
    label = "An HMAC of the body"

    def verify(self, incoming: Incoming, secret: str) -> None:
        scheme, given = self.scheme, _header(incoming, self.scheme.header)
        if not given.startswith(scheme.prefix):
            raise refusal(f"The {scheme.header} header does not start with {scheme.prefix}")
        mac, given = _mac(secret, incoming.body, scheme.algorithm), given[len(scheme.prefix) :]
        if scheme.encoding == "hex":
            _require_match([mac.hex()], [given.lower()])
        else:
            _require_match([b64encode(mac).decode()], [given])


class Token(Sender):
    label = "A shared token"

    def verify(self, incoming: Incoming, secret: str) -> None:
        if self.scheme.header:
            whole = _header(incoming, self.scheme.header)
            given = [whole, whole.removeprefix("Bearer ")]
        else:
            given = [value for name, value in incoming.parameters if name == self.scheme.query]
        _require_match([secret], given, "The token is missing or wrong")


SENDERS: dict[str, type[Sender]] = {
    "standard": Standard,
    "stripe": Stripe,
    "github": GitHub,
    "shopify": Shopify,
    "slack": Slack,
    "twilio": Twilio,
    "hmac": Hmac,
    "token": Token,
}


def sender_of(scheme: Scheme) -> Sender:
    return SENDERS[scheme.name](scheme)


def body_digest(incoming: Incoming) -> str:
    """A sender with no body says everything in its query."""
    return hashlib.sha256(incoming.body or incoming.query.encode()).hexdigest()


def _header(incoming: Incoming, name: str) -> str:
    if value := incoming.header(name.lower()):
        return value
    raise refusal(f"The {name} header is missing")


def _mac(secret: str, message: bytes, algorithm: str = "sha256") -> bytes:
    return hmac.digest(secret.encode(), message, algorithm)


def _require_match(expected: Iterable[str], given: list[str], otherwise: str = NO_MATCH) -> None:
    pairs = ((ours.encode(), theirs.encode()) for ours in expected for theirs in given)
    if not any(hmac.compare_digest(*pair) for pair in pairs):
        raise refusal(otherwise)


def _require_recent(sent_at: str) -> None:
    now = timezone.now().timestamp()
    if not is_id(sent_at) or abs(now - int(sent_at)) > TOLERANCE.total_seconds():
        raise refusal("Its timestamp is more than five minutes from this server's clock")


def _field(data: Any, name: str) -> str:
    value = data.get(name) if isinstance(data, dict) else None
    return str(value) if isinstance(value, str | int) else ""


def _unwrapped(incoming: Incoming) -> Any:
    """These senders can put their JSON in a form's one field, `payload`."""
    data = incoming.data()
    is_wrapped = (
        incoming.media_type == FORM and isinstance(data, dict) and list(data) == ["payload"]
    )
    return parse_json(_field(data, "payload")) if is_wrapped else data


def _with_and_without_port(url: str) -> list[str]:
    """Twilio signs with either, depending on the product."""
    parts = urlsplit(url)
    host = parts.netloc.removesuffix(f":{parts.port}")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return [parts._replace(netloc=netloc).geturl() for netloc in (host, f"{host}:{port}")]

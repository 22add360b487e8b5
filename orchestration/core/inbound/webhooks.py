"""Signs and verifies webhooks as the Standard Webhooks specification describes."""

import hashlib
import secrets
from collections.abc import Callable, Mapping
from typing import Any

from django.db import transaction
from standardwebhooks import Webhook, WebhookVerificationError

from orchestration.core import erased_keys
from orchestration.core.crypto import encryption
from orchestration.core.errors import Invalid, Unsigned
from orchestration.core.models import Delivery
from orchestration.core.util.values import decode_text, parse_json

LONGEST_ID = 255


def new_secret() -> str:
    """Hex digits are valid base64, and need no escaping if the secret goes in an address."""
    return f"whsec_{secrets.token_hex(32)}"


def usable_id(text: str) -> str:
    """A sender's id as it is stored. One that is too long or unprintable becomes its hash."""
    if len(text) <= LONGEST_ID and text.isprintable():
        return text
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def receive(
    *,
    endpoint: str,
    sealed_secret: str,
    body: bytes,
    headers: Mapping[str, str],
    act: Callable[[Any], dict[str, Any]],
) -> dict[str, Any]:
    """Acts on a delivery once. A repeat gets the first answer; a refused one can be sent again."""
    if not sealed_secret:
        raise Unsigned("bad_signature", "The signature was refused: No matching signature found.")
    try:
        Webhook(encryption.unseal(sealed_secret)).verify(body, dict(headers), json_parse=False)
    except WebhookVerificationError as error:
        raise Unsigned("bad_signature", f"The signature was refused: {error}.") from error
    delivery_id = headers["webhook-id"]
    if len(delivery_id) > LONGEST_ID or not delivery_id.isprintable():
        raise Invalid("bad_webhook_id", f"webhook-id must be 1 to {LONGEST_ID} characters.")
    data = parse_json(decode_text(body, "The body"))
    # A signed message verifies any number of times.
    with transaction.atomic():
        delivery, first = erased_keys.claim_request_key(
            Delivery, delivery_id, {}, endpoint=endpoint
        )
        if first:
            delivery.answer = act(data)
            delivery.save(update_fields=["answer"])
    return dict(delivery.answer)

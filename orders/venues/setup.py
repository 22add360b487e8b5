"""Adds real venues, renews their credentials, and tries them."""

import json
import re
import time
from datetime import timedelta
from typing import Any

from django.db import transaction

from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption
from orchestration.core.errors import Invalid, Refused
from orchestration.core.models import Subject
from orchestration.core.outbound import connections
from orchestration.core.outbound.http import addresses
from orchestration.core.people import audit
from orders.models import Venue
from orders.venues import calls, supported
from orders.venues import exchange as exchanges

PERMISSION = "orders.add_venue"
SHORTEST_PRICE_AGE = timedelta(seconds=10)
TRIAL_SECONDS = 30


@transaction.atomic
def save_venue(
    *,
    name: str,
    actor: Actor,
    max_price_age: timedelta | None = None,
    connection: str = "",
    exchange: str = "",
    quote: str = "USDT",
    api_url: str = "",
    settings: Any = None,
) -> Venue:
    """Saving a name again renews its credentials, and its price age if one is given.

    Where it trades cannot change.
    """
    actor.require(PERMISSION)
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,49}", name):
        raise Invalid(
            "bad_name", f"{name!r} is not a venue name: use up to 50 of a-z, 0-9, - or _."
        )
    if max_price_age is not None and max_price_age < SHORTEST_PRICE_AGE:
        raise Invalid("bad_duration", "A price must be allowed to last 10s at least.")
    where: dict[str, Any]
    if connection:
        where = {"kind": Venue.Kind.HTTP, "connection": connections.reserve(connection, "orders")}
    else:
        if not isinstance(settings, dict):
            raise Invalid(
                "bad_credentials", 'The credentials must look like {"apiKey": "…", "secret": "…"}.'
            )
        if api_url:
            addresses.check_base_url(api_url, allow_private=True)
        exchanges.connect(exchange, settings)
        is_renewal = Venue.objects.filter(name=name, exchange=exchange).exists()
        if not (exchange in supported.SUPPORTED or is_renewal):
            raise Invalid(
                "unsupported_exchange",
                f"Orders at {exchange} cannot be placed and followed safely. Choose an exchange "
                "from docs/orders.md, or reach it through a signing service.",
            )
        where = {
            "kind": Venue.Kind.CCXT,
            "exchange": exchange,
            "quote": quote.upper(),
            "api_url": api_url,
        }
    venue, _ = Venue.objects.get_or_create(name=name, defaults=where)
    if any(getattr(venue, field) != value for field, value in where.items()):
        raise Refused(
            "exists", f"The venue {name} trades elsewhere, and orders were approved for that."
        )
    venue.max_price_age = max_price_age or venue.max_price_age
    venue.sealed_settings = encryption.seal(json.dumps(settings or {}))
    venue.save()
    audit.record(
        "venue.saved", subject=Subject("venue", name), actor=actor, after=connection or exchange
    )
    return venue


def try_venue(venue: Venue, quote_field: str = "--quote") -> list[str]:
    """Reads an exchange's lists of orders once. Returns what its operator should know."""
    if venue.kind != Venue.Kind.CCXT:
        return []
    deadline = time.monotonic() + TRIAL_SECONDS
    warnings = exchanges.try_lists(calls.settings_of(venue), deadline, quote_field)
    if warnings or venue.exchange not in supported.TRACEABLE:
        warnings.append(
            "If the answer to an order is lost there, and the order is not found, a person is "
            "asked. It is not sent again by itself."
        )
    return warnings

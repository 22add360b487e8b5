"""The cache of market prices, and prices that staff give for what the market lacks."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from decimal import ROUND_CEILING, Decimal
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone
from pydantic import RootModel

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, read
from orchestration.core.models import Subject
from orchestration.core.people import audit
from orchestration.negotiations.models import Price
from orchestration.negotiations.terms import Dollars, Terms

LONGEST_NAME = 300
_DEAREST = Decimal(10**9)
_CHUNK = 500


class Known(NamedTuple):
    dollars: Decimal | None
    is_current: bool


class _Given(RootModel[dict[str, Dollars]]):
    pass


def known(terms: Terms, names: Sequence[str]) -> dict[str, Known]:
    found = {}
    for start in range(0, len(names), _CHUNK):
        for price in Price.objects.filter(game=terms.game, name__in=names[start : start + _CHUNK]):
            dollars = price.by_hand if price.market is None else price.market
            # "No price" is kept only briefly, so that the next try asks again.
            lifetime = terms.retry_delay / 2 if dollars is None else terms.price_lifetime
            age = timezone.now() - price.asked_at if price.asked_at else timedelta.max
            found[price.name] = Known(dollars, age < lifetime)
    return found


def record(game: int, name: str, dollars: Decimal | None) -> None:
    cents = dollars and min(dollars, _DEAREST).quantize(Decimal("0.01"), ROUND_CEILING)
    answer = {"market": cents, "asked_at": timezone.now()}
    Price.objects.update_or_create(game=game, name=name, defaults=answer)


@transaction.atomic
def set_by_hand(*, game: int, given: Mapping[str, Any], actor: Actor) -> None:
    actor.require("negotiations.steer_negotiation")
    for name, dollars in sorted(read(_Given, dict(given)).root.items()):
        price = Price.objects.filter(game=game, name=name).first()
        if not 0 < len(name) <= LONGEST_NAME:
            raise Invalid("bad_name", f"An item's name has 1 to {LONGEST_NAME} characters.")
        audit.record(
            "price.set",
            subject=Subject("price", name[:150]),
            actor=actor,
            before=price and price.by_hand,
            after=f"${dollars}",
        )
        Price.objects.update_or_create(game=game, name=name, defaults={"by_hand": dollars})

"""Template tags that show an order's amounts and prices as a trader reads them."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django import template

from orders import money, wording
from orders.models import Order

register = template.Library()
register.filter("headline", wording.headline)
register.filter("rounded", lambda amount: money.rounded(Decimal(amount)))
register.filter("about", lambda amount: money.about(Decimal(amount)))
register.filter("dollars", lambda amount: money.dollars(Decimal(amount)))

_SCALE_HEIGHT, _LABEL_HEIGHT = 170, 26


@dataclass
class Level:
    label: str
    tone: str
    price: Decimal
    change: str = ""
    mark: int = 0  # pixels from the top, true to scale
    row: int = 0  # where its label sits, moved down if need be to stay legible


@register.inclusion_tag("orders/price_scale.html")
def price_scale(order: Order) -> dict[str, Any]:
    position = order.position
    entry: Any = order.entry_price or position.average_price
    targets = [
        Level(f"Target {n}", "good", Decimal(each)) for n, each in enumerate(order.take_profit, 1)
    ]
    others = [
        Level("Entry" if order.entry_price else "Bought at", "busy", entry),
        Level("Latest", "plain", position.price),
        Level("Stop", "bad", order.stop_loss),
    ]
    levels = sorted((each for each in targets + others if each.price), key=lambda each: -each.price)
    if not levels:
        return {}
    top, span, row = levels[0].price, levels[0].price - levels[-1].price, -_LABEL_HEIGHT
    height = min(_SCALE_HEIGHT, 50 * (len(levels) - 1))
    for level in levels:
        level.mark = int((top - level.price) / span * height) if span else 0
        level.row = row = max(level.mark, row + _LABEL_HEIGHT)
        if entry and level.price != entry:
            level.change = f"{(level.price - entry) / entry:+.1%}"
    return {"levels": levels, "height": row + _LABEL_HEIGHT, "length": levels[-1].mark}

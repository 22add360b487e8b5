"""Creates the demo's orders, in every state, on the paper venue."""

from datetime import timedelta
from typing import Any

from orchestration.core.actors import Actor
from orchestration.core.errors import read
from orchestration.core.people import teams
from orchestration.core.worker.drain import Drain
from orders import prices, services
from orders.models import Order, TradingRules
from orders.terms import Proposal, Quote

_STRATEGY = Actor(None, "demo")
_BUY = {
    "action": "buy",
    "chain": "base",
    "amount": "500",
    "entry_price": "1.25",
    "stop_loss": "1.05",
    "take_profit": ["1.50", "1.90"],
    "portfolio_share": "4",
    "tier": "moonshot",
    "scores": {"momentum": 84, "liquidity": 71, "safety": 73},
    "reasoning": "A made-up token. Volume has doubled in a week, and the price holds its range.",
}


def install() -> None:
    if Order.objects.exists():
        return
    person = Actor(teams.administrator_on_duty(), "demo")
    TradingRules.objects.update(owner=teams.find_team("ops"))

    def approved(order: Order, hold: timedelta = timedelta(0)) -> str:
        return str(
            services.approve_order(
                order_id=str(order), confirm=order.digest, actor=person, hold=hold
            )
        )

    _propose(symbol="ABC")
    _price("ABC", "1.28")
    _propose(symbol="DEF", amount="250", portfolio_share="2", tier="core")
    approved(_propose(symbol="GHI"))
    approved(_propose(symbol="JKL"), timedelta(hours=8))
    services.reject_order(order_id=str(_propose(symbol="MNO")), reason="Too risky", actor=person)
    changed_mind = approved(_propose(symbol="PQR"), timedelta(hours=8))
    services.cancel_order(order_id=changed_mind, reason="The news changed", actor=person)
    _propose(symbol="STU", valid_for=timedelta(microseconds=1))
    never_bought = {"action": "sell", "symbol": "VWX", "chain": "base", "amount": "100"}
    approved(services.propose_order(proposal=read(Proposal, never_bought), actor=_STRATEGY))
    # GHI has to be bought before its stop can be crossed.
    Drain(["orders"]).run()
    _price("GHI", "1.02")


def _propose(valid_for: timedelta | None = None, **terms: Any) -> Order:
    return services.propose_order(
        proposal=read(Proposal, _BUY | terms), actor=_STRATEGY, valid_for=valid_for
    )


def _price(symbol: str, price: str) -> None:
    prices.post_price(
        quote=read(Quote, {"symbol": symbol, "chain": "base", "price": price}), actor=_STRATEGY
    )

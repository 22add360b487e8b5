"""Proposes and decides orders through the real services."""

from orchestration.core.errors import read
from orchestration.core.models import Job
from orders import prices, selectors, services
from orders.models import TradingRules
from orders.terms import Proposal, Quote

BUY = {"action": "buy", "symbol": "ABC", "chain": "base", "amount": "50", "entry_price": "1.25"}
SELL = {"action": "sell", "symbol": "ABC", "chain": "base", "amount": "all"}


class Desk:
    def __init__(self, engine, proposer, approver):
        self.engine, self.proposer, self.approver = engine, proposer, approver

    def buy(self, actor=None, **terms):
        return services.propose_order(
            proposal=read(Proposal, BUY | terms), actor=actor or self.proposer
        )

    def sell(self, actor=None, **terms):
        return services.propose_order(
            proposal=read(Proposal, SELL | terms), actor=actor or self.proposer
        )

    def do(self, command, order, actor=None):
        return services.act(
            command, order_id=str(order), confirm=order.digest, actor=actor or self.approver
        )

    def place(self, order):
        """Approves it, and works until the hold is over."""
        self.do("approve", order)
        self.engine.later("60s")
        return self.fresh(order)

    def settle(self):
        for _ in range(400):
            if not Job.objects.filter(kind="order.execute").exists():
                return
            self.engine.later("20s")
        raise AssertionError("the orders never settled")

    def price(self, price, **more):
        quote = read(Quote, {"symbol": "ABC", "chain": "base", "price": price} | more)
        return prices.post_price(quote=quote, actor=self.proposer)

    def rules(self, **values):
        TradingRules.objects.update(**values)

    def fresh(self, order):
        return selectors.find_order(str(order))

    def in_state(self, status, action):
        if action == "sell":
            self.place(self.buy())
        order = getattr(self, action)()
        if status == "rejected":
            self.do("reject", order)
        elif status == "expired":
            self.engine.later("24h")
        elif status != "pending":
            self.do("approve", order)
        if status == "cancelled":
            self.do("cancel", order)
        elif status in ("executed", "failed"):
            self.rules(switch="halted" if status == "failed" else "active")
            self.engine.later("60s")
            self.rules(switch="active")
        assert self.fresh(order).status == status
        return self.fresh(order)

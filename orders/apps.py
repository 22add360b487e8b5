from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class OrdersConfig(AppConfig):
    name = "orders"

    def ready(self) -> None:
        from orchestration.core import actions, record_actions, roles, subjects
        from orchestration.core.outbound import pauses
        from orchestration.core.privacy import erasure, retention
        from orchestration.core.queue import handlers
        from orders import executor, prices, pruning
        from orders.models import Venue
        from orders.order_kind import OrderKind
        from orders.position_kind import PositionKind
        from orders.propose_action import PROPOSE
        from orders.records import ORDERS
        from orders.venues import calling

        for handler in (*executor.HANDLERS, prices.HANDLER):
            handlers.register(handler)
        actions.register(PROPOSE)
        actions.register(calling.ACTION)
        record_actions.register(ORDERS)
        subjects.register(OrderKind())
        subjects.register(PositionKind())
        retention.register(pruning.RULE)
        erasure.register_places(pruning.PLACE)
        pauses.register("venue", lambda: Venue.objects.values_list("name", flat=True))

        roles.grant(roles.ROLES, "orders.view_order", "orders.view_position")
        roles.grant(roles.STAFF, "orders.view_tradingrules")
        roles.grant(["operator", "approver", "author", "integration"], "orders.propose_order")
        roles.grant(["operator", "integration"], "orders.post_price")
        roles.grant(["approver"], "orders.approve_order")
        roles.grant(
            ["operator", "approver"],
            "orders.cancel_order",
            "orders.retry_order",
            "orders.set_switch",
        )
        post_migrate.connect(_install_defaults, sender=self)


def _install_defaults(*, apps: Any = None, **signal: Any) -> None:
    from orders.models import PAPER, TradingRules, Venue

    if apps is None or "tradingrules" in apps.all_models["orders"]:
        paper, _ = Venue.objects.get_or_create(name=PAPER, defaults={"kind": Venue.Kind.PAPER})
        TradingRules.objects.get_or_create(pk=1, defaults={"default_venue": paper})

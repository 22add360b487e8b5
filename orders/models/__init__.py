"""The models of orders. Import them from here."""

from orders.models.orders import LIVE, UNFINISHED, BulkApproval, Fill, Order, Placement, Status
from orders.models.positions import PAPER, Position, Switch, TradingRules, Venue

__all__ = [
    "LIVE",
    "PAPER",
    "UNFINISHED",
    "BulkApproval",
    "Fill",
    "Order",
    "Placement",
    "Position",
    "Status",
    "Switch",
    "TradingRules",
    "Venue",
]

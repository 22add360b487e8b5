from orders.models.orders import LIVE, UNFINISHED, BulkApproval, Order, Status
from orders.models.placements import Fill, Placement
from orders.models.positions import Position
from orders.models.trading import Switch, TradingRules
from orders.models.venues import PAPER, Venue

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

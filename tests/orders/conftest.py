import pytest

from orchestration.core.actors import Actor
from orders.models import TradingRules
from tests.support.desk import Desk


@pytest.fixture
def desk(engine, ops, staff):
    TradingRules.objects.update(owner=ops)
    return Desk(engine, Actor(staff("integration"), "api"), Actor(staff("approver"), "api"))

"""One's own signing service, over HTTP."""

from decimal import Decimal

import pytest

from orders.models import Position, Venue
from orders.venues import setup
from tests.support.commands import manage
from tests.support.definitions import post

FILLED = {"status": "filled", "id": 7, "filled": "39.5", "cost": "49.4", "fee": "0.1"}


@pytest.fixture(autouse=True)
def venue(desk, engine):
    setup.save_venue(name="base", connection="partner", actor=engine.actor)


def test_a_stale_price_blocks_a_buy_until_a_fresh_one_arrives(desk, engine, partner):
    partner.script("/orders", (201, FILLED))
    order = desk.place(desk.buy())
    engine.later("30s")
    assert (engine.kinds(order), partner.requests) == (["blocked"], [])
    desk.price("1.25")
    engine.work()
    (request,) = partner.requests
    assert (request.json["side"], request.json["limit_price"]) == ("buy", "1.2625")
    assert (desk.fresh(order).status, engine.kinds(order)) == ("executed", [])
    position = Position.objects.get()
    assert position.quantity == Decimal("39.4")
    engine.later("5m")
    assert engine.kinds(position) == ["blocked"]


@pytest.mark.parametrize(
    ("look_up", "status", "sends"),
    [
        ((200, FILLED), "executed", 1),
        ((404, {"status": "absent"}), "executed", 2),
        ((404, {}), "approved", 1),
    ],
)
@pytest.mark.parametrize(
    "first", [(502, {}), (503, {}, {"Retry-After": "1"}), (302, {}), (200, {"surprise": True})]
)
def test_an_unknown_outcome_is_looked_up(desk, partner, first, look_up, status, sends):
    partner.script("/orders", first, (201, FILLED))
    desk.price("1.25")
    order = desk.place(desk.buy())
    partner.script(f"/orders/{order.placements.get().client_id}", look_up)
    desk.settle()
    assert (desk.fresh(order).status, len(partner.sent("/orders"))) == (status, sends)


def test_a_workflow_cannot_use_the_venues_connection(engine, partner):
    run = engine.run(sneak=post("/orders"))
    assert ("reserved for orders" in engine.why(run).cause, partner.requests) == (True, [])


def test_filled_is_not_believed_of_a_fraction(desk, partner):
    partner.script("/orders", (201, FILLED | {"filled": "1", "cost": "1.25"}))
    desk.price("1.25")
    assert desk.place(desk.buy()).status == "failed"


def test_renewing_a_venue_keeps_its_price_age_unless_one_is_given():
    def age_after(*options):
        manage("orders", "add-venue", "base", "--connection", "partner", *options)
        return Venue.objects.get(name="base").max_price_age.total_seconds()

    assert [age_after(), age_after("--max-price-age", "30s"), age_after()] == [300, 30, 30]

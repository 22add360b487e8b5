"""`restore --replace` carries over the ledger of the database that it replaces."""

from dataclasses import replace
from datetime import timedelta

import pytest

from orchestration.core import actions
from orchestration.core.errors import read
from orchestration.core.inbox import incidents, services
from orchestration.core.models import Effect
from orchestration.core.subjects import Decision
from orders import prices, selectors
from orders import services as orders
from orders.models import Order
from orders.terms import Proposal, Quote
from orders.venues import setup
from tests.support.commands import answer, manage
from tests.support.definitions import body, child, for_each, get, post, undo
from tests.support.desk import BUY
from tests.support.partner import DROP

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("home")]


@pytest.fixture
def rewind(engine, tmp_path):
    """Backs up, lets the work go on, restores, and lets it go on again."""

    def once(meanwhile=engine.settle, before_resuming=lambda: None):
        manage("backup", tmp_path / "nightly.zip")
        engine.clock.shift(timedelta(seconds=1))
        meanwhile()
        restored = answer("restore", tmp_path / "nightly.zip", "--replace")
        before_resuming()
        manage("resume")
        engine.settle()
        return restored

    return once


def test_no_write_is_made_again_in_a_run_its_branches_or_its_children(engine, partner, rewind):
    engine.publish("item", pack=post("/pack", {"n": "{{ input.n }}"}))
    each = for_each(body(run=child("item", {"n": "{{ item }}"}, next="tag"), tag=post("/tag")))
    engine.publish(pay=post("/pay", key="order-1", next="each"), each=each)
    run = engine.start(items=[1, 2, 3])
    assert rewind()["to_check"]["sent_since"] == len(partner.requests) == 7
    assert engine.status(run) == "succeeded" and run.trunk.results["pay"]["body"] == {"id": 1}


def test_work_that_is_started_anew_finds_its_key_used(engine, partner, rewind):
    engine.publish(pay=post("/pay", key="order-1"))
    rewind(lambda: (engine.start(), engine.work()))
    again = engine.start()
    engine.work()
    assert (engine.status(again), len(partner.requests)) == ("succeeded", 1)


@pytest.mark.parametrize(("said", "sends"), [("applied", 1), ("not_applied", 2)])
def test_a_write_that_was_in_doubt_waits_for_a_person(
    engine, partner, rewind, console, said, sends
):
    partner.script("/pay", DROP, (201, {}))
    engine.publish(pay=post("/pay"))
    run = engine.start()
    rewind(engine.work, before_resuming=lambda: setattr(engine, "settle", engine.work))
    incident = incidents.all_open().get()
    assert (engine.status(run), len(partner.requests)) == ("waiting", 1)
    assert str(incident) in engine.why(run).next_action
    console.force_login(engine.actor.user)  # a restore ends every session
    assert "may have gone through" in console.get(incident.get_absolute_url()).text
    services.resolve_incident(incident_id=incident.pk, decision=Decision(said, engine.actor))
    engine.work()
    assert (engine.status(run), len(partner.requests)) == ("succeeded", sends)
    assert Effect.objects.get().subject == run.subject


@pytest.mark.parametrize(
    ("checks", "sent"),
    [
        pytest.param([200, 404], ["/pay", "/refund"], id="it fails only the second time"),
        pytest.param([404, 404], ["/pay", "/refund"] * 2, id="it was undone already"),
        pytest.param([404, 200], ["/pay", "/refund", "/pay"], id="it succeeds the second time"),
    ],
)
def test_a_write_stands_exactly_if_its_run_succeeds(engine, partner, rewind, checks, sent):
    partner.script("/check", *((status, {}) for status in checks))
    engine.publish(
        pay=post("/pay", undo=undo("/refund"), next="check"), check=get("/check", on_failure="lost")
    )
    engine.start()
    rewind()
    assert [each.target for each in partner.requests if each.method == "POST"] == sent


def test_an_order_is_not_placed_again(engine, partner, rewind):
    setup.save_venue(name="base", connection="partner", actor=engine.actor)
    quote = read(Quote, {"symbol": "ABC", "chain": "base", "price": "1.25"})
    prices.post_price(quote=quote, actor=engine.actor)
    order = orders.propose_order(proposal=read(Proposal, BUY), actor=engine.actor)
    partner.script(
        "/orders", lambda r: (201, {"status": "filled", "filled": r.json["quantity"], "cost": "50"})
    )
    orders.approve_order(
        order_id=str(order), confirm=order.digest, actor=engine.actor, hold=timedelta()
    )
    rewind()
    assert (selectors.find_order(str(order)).status, len(partner.sent("/orders"))) == ("failed", 1)
    assert (
        "placed before the database was restored" in incidents.open_for(order.subject).get().cause
    )


def test_an_order_that_the_restore_took_back_is_proposed_again(engine, rewind):
    setup.save_venue(name="base", connection="partner", actor=engine.actor)
    engine.publish(buy={"call": "orders.propose", "with": BUY, "next": "done"})
    run = engine.start()
    rewind()
    assert run.trunk.results["buy"]["id"] == str(Order.objects.get())


def test_a_person_judges_what_an_apps_own_action_wrote(engine, rewind, monkeypatch):
    unmarked = replace(actions.named("orders.propose"), is_local=False)
    monkeypatch.setitem(actions._every, unmarked.name, unmarked)
    setup.save_venue(name="base", connection="partner", actor=engine.actor)
    engine.publish(buy={"call": "orders.propose", "with": BUY, "next": "done"})
    run = engine.start()
    rewind(engine.work, before_resuming=lambda: setattr(engine, "settle", engine.work))
    assert engine.status(run) == "waiting" and "taken back" in incidents.all_open().get().cause

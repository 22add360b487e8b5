"""The executor, limits, positions and exits, on the paper venue."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from orchestration.core import subjects
from orchestration.core.errors import Invalid, Refused
from orchestration.core.inbox import incidents
from orchestration.core.inbox import selectors as inbox_selectors
from orchestration.core.models import Job
from orchestration.core.monitoring import watchdog
from orchestration.core.outbound import pauses
from orders import selectors
from orders.models import Order, Position
from tests.support.desk import BUY
from workflows.services import Unsound


def held():
    return Position.objects.get().quantity


def test_an_order_is_held_and_then_fills_at_the_latest_price(desk, engine):
    order = desk.do("approve", desk.buy())
    engine.later("59s")
    assert subjects.why("order", str(order), actor=desk.approver).disposition == "waiting"
    desk.price("2")
    engine.later("1s")
    order = desk.fresh(order)
    assert (order.status, order.filled, order.cost, held()) == ("executed", 25, 50, 25)
    assert not Job.objects.exists()


def test_money_stays_exact(desk):
    order = desk.place(desk.buy(amount="123456789012345678.123456789012345678", entry_price=0.3))
    assert order.amount == Decimal("123456789012345678.123456789012345678")
    assert order.filled == held() == Decimal("411522630041152260.411522630041152260")
    assert order.cost <= order.amount


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"entry_price": None}, "needs an entry_price"),
        ({"amount": "all"}, "cannot be `all`"),
        *(
            ({"amount": each}, "amount")
            for each in ("0", "-5", "1,000", "NaN", True, "1e99", "", None)
        ),
        ({"stop_loss": "1.25"}, "must be below"),
        ({"take_profit": ["1"]}, "must be above"),
        ({"scores": {"risk": 101}}, "scores.risk"),
        ({"tier": "a\n[buy-2]"}, "tier"),
        ({"venue": "nowhere"}, "no venue"),
        ({"status": "approved"}, "status"),
    ],
)
def test_bad_terms_are_refused_by_name(desk, terms, words):
    with pytest.raises(Invalid, match=words):
        desk.buy(**terms)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"switch": "halted"}, "halted"),
        ({"switch": "sells_only"}, "sells only"),
        ({"per_order": 49}, "for one order"),
        ({"per_day": 49}, "daily limit"),
        ({"drift_percent": 10}, r"20\.0% from the entry"),
    ],
)
def test_limits_are_checked_at_approval_and_again_before_sending(desk, engine, rule, words):
    early, late = desk.do("approve", desk.buy()), desk.buy()
    desk.rules(**rule)
    desk.price("1.50")
    with pytest.raises(Refused, match=words):
        desk.do("approve", late)
    engine.later("60s")
    assert (desk.fresh(early).status, engine.kinds(early), held()) == (
        "failed",
        ["needs_review"],
        0,
    )


def test_the_daily_limit_frees_up_and_never_stops_a_sell(desk, engine):
    desk.rules(per_day=50, per_order=50)
    desk.place(desk.buy())
    desk.price("9")
    assert desk.place(desk.sell()).status == "executed"
    engine.later("24h")
    assert desk.place(desk.buy()).status == "executed"


def test_a_sell_cannot_exceed_the_position_even_with_another_in_flight(desk, engine):
    desk.place(desk.buy())
    first, second = (desk.do("approve", desk.sell(amount="30")) for _ in range(2))
    engine.later("60s")
    assert sorted(desk.fresh(each).status for each in (first, second)) == ["executed", "failed"]
    assert held() == 10


def test_a_pause_holds_an_order_until_it_expires(desk, engine):
    pauses.pause(scope="venue:paper", actor=engine.actor)
    order = desk.place(desk.buy())
    assert "is paused" in subjects.why("order", str(order), actor=desk.approver).cause
    engine.later("24h")
    assert (desk.fresh(order).status, Job.objects.count()) == ("expired", 0)


def test_a_crossed_stop_proposes_one_urgent_sell_that_waits_for_a_person(desk, engine, alerts_sent):
    desk.place(desk.buy(stop_loss="1"))
    other = desk.buy()
    for price in ("1.01", "1", "0.9", "0.8"):
        desk.price(price)
    engine.later("1m")
    sell, last = selectors.pending()
    assert (sell.trigger, sell.urgent, sell.amount, last, held()) == (
        "stop_loss_hit",
        True,
        None,
        other,
        40,
    )
    assert (
        inbox_selectors.rows(inbox_selectors.causes(incidents.all_open()))[0].first.subject
        == sell.subject
    )
    assert any(alert["title"] == f"Urgent. Approval: order {sell}" for alert in alerts_sent())
    desk.do("approve", sell)
    engine.work()
    assert held() == 0


def test_each_target_proposes_its_share_once(desk):
    desk.place(desk.buy(take_profit=["2", "3", "4", "5"]))
    for price in ("2", "2.5", "4.5", "4.5", "6"):
        desk.price(price)
    assert [order.amount for order in selectors.pending()] == [10, 20, None]


def test_an_old_price_proposes_nothing_and_replaces_no_newer_one(desk):
    desk.place(desk.buy(stop_loss="1"))
    desk.price("0.5", at=timezone.now() - timedelta(hours=1))
    desk.price("1.3")
    assert desk.price("0.5", at=timezone.now() - timedelta(seconds=5)).price == Decimal("1.3")
    assert not selectors.pending().exists()


def test_the_watchdog_finds_an_order_whose_job_is_lost(desk, engine):
    order = desk.do("approve", desk.buy())
    Job.objects.filter(kind="order.execute").delete()
    watchdog.patrol()
    engine.resolve(order, "requeue")
    engine.later("60s")
    assert desk.fresh(order).status == "executed"


@pytest.mark.django_db(transaction=True)
def test_a_workflow_can_propose_once_and_can_never_place(desk, engine):
    terms = BUY | {"amount": "{{ input.amount }}"}
    engine.publish(
        buy={"call": "orders.propose", "with": terms, "idempotent": True, "next": "done"}
    )
    run = engine.start(amount=75)
    _, call = engine.begin_call()
    call.perform()
    engine.expire_leases()
    engine.work()
    engine.later("1m")
    order = Order.objects.get()
    assert (engine.status(run), run.trunk.results["buy"]["id"]) == ("succeeded", str(order))
    assert (order.status, order.amount, order.proposer) == ("pending", 75, engine.actor.user)
    for action in ("orders.approve", "orders.venue"):
        with pytest.raises(Unsound):
            engine.publish(act={"call": action, "next": "done"})


def test_all_means_what_was_held_at_approval(desk, engine):
    desk.place(desk.buy())
    desk.do("approve", desk.buy(amount="50000"))
    engine.later("30s")
    sell = desk.do("approve", desk.sell())
    for _ in range(2):
        engine.later("30s")
    assert (desk.fresh(sell).filled, held()) == (40, 40_000)


def test_a_buy_that_falls_past_its_stop_after_approval_fails(desk, engine):
    order = desk.do("approve", desk.buy(stop_loss="1.1"))
    desk.price("0.5")
    engine.later("60s")
    assert "past its stop" in desk.fresh(order).reason


def test_a_buy_already_past_its_stop_cannot_be_approved(desk):
    desk.price("0.5")
    with pytest.raises(Refused, match=r"\$0.50, is already past its stop of \$1.10"):
        desk.do("approve", desk.buy(stop_loss="1.1"))


def test_a_sell_of_all_cannot_be_approved_with_nothing_held(desk, engine):
    order = desk.sell()
    with pytest.raises(Refused, match="Nothing is held"):
        desk.do("approve", order)
    assert engine.kinds(order) == ["approval"]


def test_one_that_was_approved_so_is_not_retried_and_says_why(desk):
    order = desk.in_state("failed", "sell")
    Order.objects.filter(pk=order.pk).update(quantity=0)
    with pytest.raises(Refused, match="Nothing was held when this was approved"):
        desk.do("retry", order)


def test_a_second_buy_does_not_double_a_pending_stop_sell(desk):
    for price in ("0.9", "0.8"):
        desk.price("1.25")
        desk.place(desk.buy(stop_loss="1"))
        desk.price(price)
    assert selectors.pending().count() == 1

"""Questions about a shop's day. Each figure follows from how the day is set up."""

from decimal import Decimal

import pytest

from orchestration.core.actors import Actor
from orchestration.core.inbox import incidents
from orchestration.core.inbox import services as inbox
from orchestration.core.people import teams
from orchestration.core.util.durations import parse_duration
from tests.support.asking import step
from tests.support.definitions import ask, call, output, post
from tests.support.desk import Desk
from tests.workflows.planner.shop import open_the_shop


@pytest.fixture
def desk(engine, staff):
    return Desk(engine, engine.actor, Actor(staff("approver"), "console"))


def figure(plan):
    assert plan.status == "succeeded", plan.answer
    result = plan.steps[-1].result
    if "groups" in result:
        return {each["name"]: each["value"] for each in result["groups"]}
    return result["value"]


def test_how_much_was_refunded_is_a_sum_of_those_that_went_through(asker, engine):
    open_the_shop(engine)
    assert asker.ask("How much did we refund today?").answer == (
        "Total amount of succeeded refund runs today (2030-03-04 UTC): 101.25 [s1]\n  3 measured"
    )


def test_the_past_tense_counts_what_happened_and_the_present_what_stands(asker, desk):
    desk.in_state("executed", "buy")
    desk.in_state("cancelled", "buy")
    desk.in_state("rejected", "buy")
    desk.do("approve", desk.buy())
    assert figure(asker.ask("How many orders were approved today?")) == 3
    assert figure(asker.ask("How many orders are approved?")) == 1
    assert figure(asker.ask("How many orders were approved yesterday?")) == 0


def test_incidents_that_need_review_are_those_on_the_dashboard(asker, engine, partner, console):
    partner.script("/no", (422, {}))
    closed, snoozed, *_ = (engine.run(step=post("/no")) for _ in range(4))
    engine.resolve(closed, "close")
    until = parse_duration("1h")
    inbox.snooze(incident_id=engine.incident(snoozed).pk, duration=until, actor=engine.actor)
    tiles = {kind: count for kind, _, count in console.get("/admin/").context["tiles"]}
    assert figure(asker.ask("How many incidents need review?")) == tiles["needs_review"] == 2
    assert figure(asker.ask("How many incidents needed review today?")) == 4


def test_trades_are_executed_orders_and_a_total_is_money(asker, desk):
    desk.place(desk.buy(amount="500", entry_price="1.28"))
    desk.buy(amount="1099.90")
    desk.do("reject", desk.buy(amount="0.10"))
    desk.sell(amount="7")
    assert figure(asker.ask("How many trades did we do today?")) == 1
    assert ": $1,600 [s1]" in asker.ask("What is the total of buy orders today?").answer
    assert ": 390.625 ABC [s1]" in asker.ask("How much ABC do we have?").answer
    assert figure(asker.ask("How many ABC orders are there?")) == 4
    assert figure(asker.ask("How much did we spend today?")) == 500
    assert figure(asker.ask("What percent of buy orders were rejected?")) == 33.3


FIGURES = {
    "What was the average refund amount?": 50.3125,
    "median amount of succeeded refunds": 18.5,
    "p90 of refund amounts": 91.075,
    "largest refund": 100,
    "the smallest refund today": 12.5,
    "How much did we refund acme?": 31,
    "Total amount of succeeded refunds by customer": {"zenith": 70.25, "acme": 31},
    "Which customer did we refund the most?": {"zenith": 70.25},
    "How many different customers did we refund?": 2,
    "How many refunds are over 18.50?": 2,
    "How many refunds of at least 18.50?": 3,
    "How many refunds did not succeed?": 1,
    "How many orders did we ship today?": 1,
    "How many runs are for order 4821?": 1,
    "Which workflow has the most runs?": {"refund": 4},
    "runs by team": {"ops": 6},
    "Count the fulfilment runs for each order": {"4820": 1, "4821": 1},
    "Where are runs stuck?": {"ask": 1, "check": 1},
    "Why are runs blocked?": {
        "Runs are blocked at “ask” in fulfilment": 1,
        "Runs are blocked at “check” in refund": 1,
    },
    "How many runs are at the ask step?": 1,
    "How many runs use the partner connection?": 2,
    "open incidents by workflow": {"fulfilment": 1, "refund": 1},
    "How long does a fulfilment run take on average?": 90,
    "How many runs took longer than 1 minute?": 1,
    "How many conversations are open?": 0,
    "팀별 실행 수": {"ops": 6},
}


def test_measures_groups_and_the_sites_own_words(asker, engine):
    open_the_shop(engine)
    assert {question: figure(asker.ask(question)) for question in FIGURES} == FIGURES


def test_find_and_why(asker, engine):
    open_the_shop(engine)
    stuck = asker.ask("Why is order 4821 stuck?")
    assert stuck.steps[0].tool == "why" and "blocked at “ask”: No address." in stuck.answer
    assert "succeeded at “done”" in asker.ask("Where is order #4820?").answer
    assert "0 found" in asker.ask("Where is order 9999?").answer
    assert asker.ask("Cancel order 4821").status == "failed"


def test_a_word_with_two_readings_is_asked_about_even_with_a_model(asker, engine, desk, console):
    engine.publish("order", only=output(1))
    engine.start("order")
    assert figure(asker.ask("How many orders today?")) == 1  # the site has no trades
    desk.buy(), desk.buy()
    asker.with_model([step("a", "count_orders")])
    plan = asker.ask("How many orders today?")
    assert plan.status == "failed" and asker.told_to_the_model() == []
    assert plan.answer.startswith("By “orders”, do you mean trade orders or order runs?")
    offered = console.get(plan.get_absolute_url()).context["readings"]
    assert [figure(asker.ask(each)) for each in offered] == [2, 1]


def test_amounts_are_exact_and_currencies_are_never_added(asker, engine):
    search = {"amount": "{{ input.amount }}", "currency": "{{ input.currency }}"}
    engine.publish("payout", top={"search": search}, only=output(1))
    for amount, currency in [("0.1", "EUR"), ("0.2", "EUR"), ("n/a", "EUR"), ("5", "USD")]:
        engine.start("payout", amount=amount, currency=currency)
    engine.work()
    mixed = asker.ask("total payout amount")
    assert mixed.steps[0].result["value"] is None and "no amount for 1" in mixed.answer
    assert figure(mixed) == {"USD": 5, "EUR": 0.3}
    assert figure(asker.ask("total payout amount in EUR")).decimal == Decimal("0.3")


def test_a_figure_is_of_what_its_asker_may_see(asker, engine, staff):
    open_the_shop(engine)
    teams.set_private(slug="ops", is_private=True, actor=engine.actor)
    outsider = Actor(staff("operator", "outsider"), "console")
    assert figure(asker.ask("How many runs are there?", outsider)) == 0
    assert figure(asker.ask("Where is run 1?", outsider)) == 0
    assert "understand “refund”" in asker.ask("How much did we refund?", outsider).answer


def test_each_figure_links_to_its_rows_on_the_day_it_was_asked(asker, engine, console):
    open_the_shop(engine)
    plan = asker.ask("Total refund amount by customer today")
    engine.later("1d")
    console.force_login(engine.actor.user)
    (line,) = console.get(plan.get_absolute_url()).context["lines"]
    listed = {
        each.name: [row["figure"] for row in console.get(each.url).context["items"]]
        for each in line.groups
    }
    assert listed == {"zenith": ["100", "70.25"], "acme": ["18.5", "12.5"]}
    assert len(console.get(line.url).context["items"]) == 4
    assert "is no kind" in console.get('/admin/planner/plan/rows/?query={"kind":"x"}').text


def test_a_model_and_a_workflow_write_the_same_query(asker, engine):
    open_the_shop(engine)
    query = {"kind": "runs", "filters": {"workflow": "refund"}, "of": "search.amount"}
    asker.with_model([step("a", "query", **query)], [step("a", "query", measure="sum", **query)])
    assert figure(asker.ask("What are we out of pocket?")) == 201.25
    assert "a count takes no `of`" in asker.told_to_the_model()[-1]
    total = call("records.query", "out", measure="sum", **query)
    assert engine.output(engine.run(a=total, out=output("{{ steps.a.value }}"))) == 201.25


def test_a_sites_own_tool_keeps_the_name_query(asker, engine, partner):
    asker.tool("query", phrases=["the ledger"])
    engine.run(only=ask())
    assert asker.ask("the ledger").status == "succeeded" and partner.sent("/query")
    assert figure(asker.ask("How many runs are blocked?")) == incidents.all_open().count() == 1

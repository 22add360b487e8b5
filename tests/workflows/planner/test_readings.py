"""Filters, periods and measures that are easy to misread, by the tables in `conftest.py`."""

from orchestration.core.actors import Actor
from orchestration.core.inbox import incidents
from orchestration.core.inbox import services as inbox
from orchestration.core.util.durations import parse_duration
from orders.models import Position
from tests.support.definitions import ask
from tests.support.desk import Desk
from workflows.models import Run
from workflows.planner import answers


def test_an_average_per_day_or_customer_is_of_their_totals(shop, check):
    check(
        {
            "How much did we refund per day on average this week in USD?": 120,
            "average daily invoice total this week": 200,
            "How much did we invoice per customer on average?": 145,
            "average invoice total by customer": 100,
            "How much did we invoice per day on average?": "Say which days",
            "average refunds per day this week": "“the number of”",
        }
    )


def test_a_bound_is_on_what_it_follows(shop, check):
    check(
        {
            "How many invoices with tax over 5?": 2,
            "total of invoices with tax over 5": 170,
            "total tax of invoices over 100": 11,
            "How many invoices have tax over 5 and total over 100?": 1,
            "How many refunds over $100?": 1,
            "How many customers have more than 2 invoices?": "but not counts",
        }
    )


def test_today_is_kept_when_it_dates_the_rows(shop, check):
    check(
        {
            "How many blocked runs are from today?": 1,
            "How many runs from today are blocked?": 1,
            "How many of today's refunds are blocked?": 1,
            "How many runs are blocked today?": 2,
            "How many runs are waiting at the check step?": 2,
            "How many incidents have been open for over 3 hours?": 1,
        }
    )


def test_verbs_and_their_negations(shop, check):
    check(
        {
            "How many refunds did we issue?": 4,
            "How many refunds were not refunded?": 4,
            "How much did we not refund in USD?": 40,
            "How many customers were not refunded today?": "which had none",
            "How many workflows did not fail today?": "which had none",
            "How many subscriptions were cancelled?": "Do you mean",
            "How many cancel-subscription runs were cancelled?": 0,
            "How many rows did we report?": "how many different",
            "total rows of reports": 9,
        }
    )


def test_who_did_it_is_never_dropped(shop, check, engine, staff):
    first, second = incidents.all_open().order_by("pk")
    engine.start("report", actor=Actor(staff("operator"), "api"), ending="check")
    for incident, person in ((first, engine.actor.user), (second, staff("operator"))):
        engine.resolve(
            Run.objects.get(pk=incident.subject_id), "cancel", "No", actor=Actor(person, "api")
        )
    check(
        {
            "How many incidents did I resolve?": 1,
            "How many incidents were resolved by operator today?": 1,
            "How many incidents were resolved?": 2,
            "How many incidents are assigned to me?": 0,
            "How many incidents does operator have?": 1,
            "How many of my incidents are open?": 0,
            "How many runs did operator start?": 1,
            "How many runs came from the API?": 1,
            "Can you tell me how many reports we ran?": 3,
            "How much did I refund?": "I do not understand “I”",
        }
    )


def test_hours_of_a_day(shop, check):
    check(
        {
            "How many invoices started this morning?": 1,
            "How many invoices started yesterday morning?": 3,
            "How many invoices started yesterday afternoon?": 0,
            "How many invoices started between 8am and 9:30 yesterday?": 3,
            "How many invoices started since 7pm yesterday?": 1,
            "How many invoices started after 7pm yesterday?": 0,
            "How many invoices started before 08:59?": 0,
            "How many invoices started this morning vs yesterday?": [1, 3, 2],
            "How many invoices started at 7pm?": "is not a period",
        }
    )


def test_ranges_and_exceptions(shop, check):
    check(
        {
            "How many invoices are between 60 and 110?": 2,
            "How many invoices between 1 and 5 March?": "I do not understand",
            "Apart from invoices, how many runs failed?": 2,
            "How many runs failed, not counting refunds?": 1,
        }
    )


def test_a_run_is_found_by_a_value_of_its_input(shop, check, engine):
    engine.start("report", id=7001, to="kim@example.com")
    engine.work()
    check(
        {
            "Where is report 7001?": 1,
            "What happened to the mail for kim@example.com?": 1,
            "Where is invoice 7001?": 0,
        }
    )


def test_rankings(shop, check, steps):
    check(
        {
            "top 3 refunds by amount": "differ in currency",
            "Which customer did we refund the most?": "differ in currency",
            "total of the top 3 invoices": "not add them up",
        }
    )
    (fewest,) = steps("Which workflow has the fewest failed runs?")
    groups = {each["name"]: each["value"] for each in fewest.result["groups"]}
    assert groups == {"cancel-subscription": 0, "report": 0}


def test_a_snoozed_incident_is_not_resolved(shop, check, engine):
    first, count = incidents.all_open().first(), incidents.all_open().count()
    inbox.snooze(incident_id=first.pk, duration=parse_duration("1h"), actor=engine.actor)
    check({"How many incidents are not resolved?": count, "open incidents": count - 1})


def test_holdings_and_trades(engine, staff, check, steps):
    desk = Desk(engine, engine.actor, Actor(staff("approver"), "console"))
    desk.place(desk.buy(amount="500", entry_price="1.28"))
    desk.place(desk.buy(symbol="XYZ", amount="40", entry_price="2"))
    desk.place(desk.sell(amount="10"))
    desk.do("reject", desk.sell(amount="5"))
    Position.objects.filter(symbol="XYZ").update(price=None)
    Position.objects.filter(symbol="ABC").update(price="1.3")
    check(
        {
            "How much ABC and XYZ do we have?": [380.625, 20],
            "How much ABC did we have yesterday?": "only as they stand now",
            "What share of the portfolio is ABC?": "of which amount",
            "How many sells did we do today?": 1,
            "buy or sell orders": [2, 2, 4],
            "What did we spend today?": 540,
            "What is ABC at?": 1.3,
            "failure rate of trades": [0, 4, 0],
            "Who approved trades?": 3,
            "How many trades were approved but not executed?": 0,
            "What was our portfolio worth?": "not what was",
            "What percent of orders were rejected sells?": [1, 4, 25],
        }
    )
    assert ": not known [s1]" in answers.answer("", steps("What is XYZ worth?"))

    Position.objects.filter(symbol="XYZ").update(quantity=0)
    check({"Do we hold any XYZ?": 0, "How many XYZ positions?": 0, "Any ABC?": 380.625})


def test_a_bound_may_follow_its_number(shop, check):
    check(
        {
            "invoices of 110 or more": 2,
            "invoices of 60 or less": 2,
            "invoices between 50 and 150, how many?": 2,
            "2 or more invoices": "not counts",
        }
    )


def test_an_amount_of_the_site_can_be_bounded_and_ranked(shop, check):
    check(
        {
            "How many invoices with tax between 3 and 8?": 2,
            "How many invoices with more than 5 in tax?": 2,
            "top 2 invoices by tax": 9,
            "largest 3 invoices": 200,
            "How many invoices with tax over 5 and under 8?": 1,
            "Which customer did we invoice most often?": 3,
            "largest of the last 2 invoices": "not count or measure",
        }
    )


def test_a_time_of_day_is_not_a_duration(shop, check):
    check({"What time did the refunds fail?": "do not understand “time”"})


def test_a_name_in_angle_brackets_is_only_a_name(engine, check):
    engine.run(**{"<b>": ask()})
    check({"How many runs are at step <b>?": 1})

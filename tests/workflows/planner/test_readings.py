"""Questions that are easy to misread. Each figure is worked out by hand from the two tables."""

import pytest
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid
from orchestration.core.inbox import incidents
from orchestration.core.inbox import services as inbox
from orchestration.core.util.durations import parse_duration
from orders.models import Position
from tests.support.definitions import ask
from tests.support.desk import Desk
from workflows.models import Run
from workflows.planner import answers, routing, rules
from workflows.planner.models import SavedQuestion
from workflows.planner.rules.vocabulary import GRAMMAR
from workflows.planner.saved import answering
from workflows.planner.steps import CannotPlan
from workflows.planner.tools.toolbox import toolbox_of
from workflows.planner.wording import with_unit

REFUNDS = [  # day, ending, customer, amount, currency
    ("monday", "done", "acme", 50, "USD"),
    ("monday", "done", "acme", 150, "USD"),
    ("monday", "lost", "bolt", 200, "EUR"),
    ("monday", "check", "bolt", 10, "USD"),
    ("tuesday", "done", "bolt", 40, "USD"),
    ("tuesday", "done", "acme", 120, "EUR"),
    ("tuesday", "lost", "acme", 30, "USD"),
    ("tuesday", "check", "bolt", 20, "EUR"),
]
INVOICES = [  # day, ending, customer, total, tax
    ("monday", "done", "acme", 200, 2),
    ("monday", "done", "bolt", 60, 7),
    ("monday", "lost", "bolt", 110, 9),
    ("tuesday", "done", "bolt", 30, 3),
]


@pytest.fixture
def shop(engine):
    """It is Tuesday. Besides the tables there are two reports of 9 rows in all, on Monday."""
    searched = {
        "refund": ("customer", "amount", "currency"),
        "invoice": ("customer", "total", "tax"),
        "report": ("rows",),
        "cancel-subscription": (),
    }
    for name, names in searched.items():
        engine.publish(
            name,
            top={"search": {each: f"{{{{ input.{each} }}}}" for each in names}},
            a={"if": "input.ending = 'lost'", "then": "lost", "else": "b", "unknown": "b"},
            b={"if": "input.ending = 'check'", "then": "check", "else": "done", "unknown": "done"},
            check=ask(),
        )
    engine.start("report", rows=4), engine.start("report", rows=5)
    for today in ("monday", "tuesday"):
        for name, rows in (("refund", REFUNDS), ("invoice", INVOICES)):
            for _, ending, *values in (row for row in rows if row[0] == today):
                engine.start(name, ending=ending, **dict(zip(searched[name], values, strict=True)))
        engine.work()
        if today == "monday":
            engine.later("1d")


@pytest.fixture
def steps(engine):
    def answered(question):
        planned = routing.by_rules(question, toolbox_of(engine.actor))
        saved = SavedQuestion(stored_steps=[each.model_dump() for each in planned])
        return answering.answered(saved, engine.actor)

    return answered


@pytest.fixture
def check(steps):
    """Each question gives a last figure, a list of every figure, or words of its refusal."""

    def outcome(question, expected):
        try:
            values = [each.result["value"] for each in steps(question)]
        except CannotPlan as refusal:
            return expected if str(expected) in refusal.detail else refusal.detail
        return values if isinstance(expected, list) else values[-1]

    def checked(table):
        assert {question: outcome(question, each) for question, each in table.items()} == table

    return checked


def test_a_share_is_of_what_of_names(shop, check):
    check(
        {
            "failure rate of refunds": [2, 8, 25],
            "success rate for invoices yesterday": [2, 3, 66.7],
            "What share of refunds are in EUR?": [3, 8, 37.5],
            "What percent of invoices are over 100?": [2, 4, 50],
            "What share of the invoice total is acme?": [200, 400, 50],
            "What percent of failed refunds are over 100?": [1, 2, 50],
            "What percent of refunds over 100 failed?": [1, 3, 33.3],
            "What percent of failed runs were yesterday?": [2, 3, 66.7],
            "What percent of runs are failed refunds?": [2, 14, 14.3],
            "What percent of runs that failed were refunds?": [2, 3, 66.7],
            "What percent of refunds failed for acme?": [1, 4, 25],
            "acme's share of invoices": [1, 4, 25],
            "What percent of refunds failed or succeeded?": 75,
            "What percent of refunds are for acme in EUR?": [1, 8, 12.5],
        }
    )


def test_what_is_said_of_the_first_goes_for_the_second(shop, check):
    check(
        {
            "How much did we refund in EUR and USD?": [120, 240],
            "How much did we invoice acme and bolt?": [200, 90, 290],
            "What did we invoice acme and bolt?": [200, 90, 290],
            "How many failed refunds for acme and bolt?": [1, 1, 2],
            "How many refunds and invoices failed?": [2, 1, 3],
            "How many refunds in EUR and not for acme?": [2],
            "How many refunds except acme and bolt?": "leave out one thing",
            "How many refunds are not failed and not cancelled?": "leave out one thing",
        }
    )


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


@pytest.mark.parametrize(
    ("number", "shown"),
    [
        (429.9999999, "$430"),
        (1600.5, "$1,600.50"),
        (0, "$0"),
        (-92, "-$92"),
        (0.0000123, "$0.0000123"),
    ],
)
def test_dollars_are_shown_to_the_cent(number, shown):
    assert with_unit(number, "$") == shown


def test_a_bound_may_follow_its_number(shop, check):
    check(
        {
            "invoices of 110 or more": 2,
            "invoices of 60 or less": 2,
            "invoices between 50 and 150, how many?": 2,
            "2 or more invoices": "not counts",
        }
    )


def test_rows_that_can_overlap_are_not_added_up(shop, check):
    check(
        {
            "invoices over 50 or over 100": "can overlap",
            "invoices at most 60 or at least 60": "can overlap",
            "failed or finished invoices": "can overlap",
            "invoices today or this week": "can overlap",
            "invoices under 60 or over 100": [1, 2, 3],
            "failed or succeeded invoices": [1, 3, 4],
            "blocked or finished refunds": [2, 6, 8],
            "invoices today or yesterday": [1, 3, 4],
        }
    )


def test_an_event_that_can_repeat_is_not_added_over_two_periods(shop, check):
    check({"How many runs were blocked today or yesterday?": "can overlap"})


def test_now_does_not_keep_the_period_of_the_clause_before(shop, check):
    check({"How many runs were blocked yesterday? How many are blocked now?": [1, 2]})


def test_the_part_of_a_share_begins_at_the_main_verb(shop, check):
    check(
        {
            "What percent of runs are invoices over 100?": [2, 14, 14.3],
            "What percent of runs were refunds for acme?": [4, 14, 28.6],
            "What percent of refunds that failed were in EUR?": [1, 2, 50],
            "What percent of refunds that were in EUR failed?": [1, 3, 33.3],
            "What percent of failed refunds belong to acme?": [1, 2, 50],
            "percentage of runs that are refunds": [8, 14, 57.1],
            "failure rate of refunds not counting blocked": [2, 6, 33.3],
            "How many refunds for acme? What percent of them are in EUR?": [4, 1, 25],
            "What percent of refunds are in EUR? What percent are for acme?": "in full",
            "share of refunds among failed runs": "Say which share",
            "failed refunds as a percentage of all runs": "Say which share",
            "percentage change in refunds today vs yesterday": "not the “percentage change”",
            "What percent of refunds failed? And yesterday?": "in full",
        }
    )


def test_of_them_keeps_the_rows_of_the_clause_before(shop, check):
    check(
        {
            "How many failed runs? How many of them are refunds?": [3, 2],
            "How many failed runs? How many were invoices?": [3, 1],
            "How many refunds today? How many of them are blocked?": [4, 1],
            "How many refunds failed today? By customer": [1, 1],
            "How many refunds today? What is the failure rate?": [4, 1, 4, 25],
            "How many refunds failed today? And overall?": [1, 2],
            "How many refunds finished? How many of them failed?": [6, 2],
            "How many refunds over 100? How many of those are under 160?": [3, 2],
        }
    )


def test_and_can_join_two_conditions_on_the_same_rows(shop, check):
    check(
        {
            "How many refunds in USD and over 100?": [1],
            "How many refunds for acme and in EUR?": [1],
            "How many refunds over 100 and not failed?": [2],
            "How many incidents are open and urgent?": [0],
            "How many incidents are not assigned to me?": [2],
            "Did acme have more invoices than bolt?": [1, 3, 2],
            "total invoice tax and total invoice amount": [21, 400],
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


def test_only_like_is_compared_with_like(shop, check):
    check(
        {
            "Did we invoice acme more than bolt?": [200, 90, 110],
            "Did we invoice more customers today than yesterday?": [1, 2, 1],
            "Is the failure rate higher today than yesterday?": 2.2,
            "failure rate compared to yesterday": "two figures",
            "failed invoices vs total invoices": "“the number of”",
            "invoice count vs total of invoices": "a count with an amount",
        }
    )


def test_each_rule_of_the_grammar_decides_the_question_that_names_it(
    shop, engine, staff, monkeypatch
):
    Desk(engine, engine.actor, Actor(staff("approver"), "console")).buy()
    toolbox, every_rule = toolbox_of(engine.actor), GRAMMAR["rules"]

    def outcome(question, left_out=None):
        kept = {name: rule for name, rule in every_rule.items() if name != left_out}
        monkeypatch.setitem(GRAMMAR, "rules", kept)
        try:
            return rules.decompose(question, toolbox, timezone.now())
        except Invalid as refusal:
            return refusal.detail

    idle = {name: outcome(name) for name in every_rule if outcome(name) == outcome(name, name)}
    assert not idle, "\n".join(f"{name}: {each}" for name, each in idle.items())
    refused = {name for name in every_rule if isinstance(outcome(name), str)}
    assert refused >= {name for name, rule in every_rule.items() if "refuse" in rule}


def test_a_time_of_day_is_not_a_duration(shop, check):
    check({"What time did the refunds fail?": "do not understand “time”"})


def test_a_name_in_angle_brackets_is_only_a_name(engine, check):
    engine.run(**{"<b>": ask()})
    check({"How many runs are at step <b>?": 1})

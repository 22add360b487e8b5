import pytest

from tests.support.asking import Asker
from tests.support.definitions import ask
from workflows.planner import routing
from workflows.planner.models import SavedQuestion
from workflows.planner.saved import answering
from workflows.planner.steps import CannotPlan
from workflows.planner.tools.toolbox import toolbox_of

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


@pytest.fixture
def asker(transactional_db, engine, partner):
    """Tools read the database from their own threads, so what a test makes must be committed."""
    return Asker(engine, partner)

import math

import pytest

from workflows.conversations import message_facts
from workflows.conversations.classifiers import Choice, Question
from workflows.conversations.routing import by_rule
from workflows.conversations.rules import select
from workflows.conversations.spec import RouterSpec

FLOW = {"description": "d", "workflow": "w", "examples": ["e"]}
ROUTER = RouterSpec(name="r", owner="ops", flows={"tickets": FLOW, "spex": FLOW})
BELOW = {limit: math.nextafter(limit, 0) for limit in (0.65, 0.75)}


@pytest.mark.parametrize(
    ("choice", "probability", "with_none", "with_spex"),
    [
        ("uncertain", 1, ("uncertain", None, "fallback"), ("spex", "spex", "fallback")),
        ("continue", 0.75, ("uncertain", None, "continue"), ("spex", "spex", "continue")),
        ("information", 0.65, ("information", None, "entry"), ("information", "spex", "change")),
        ("tickets", 0.75, ("tickets", "tickets", "entry"), ("tickets", "tickets", "change")),
        ("tickets", 1, ("tickets", "tickets", "entry"), ("tickets", "tickets", "change")),
        ("spex", 0.9, ("spex", "spex", "entry"), ("spex", "spex", "change")),
    ],
)
def test_the_selection_table(choice, probability, with_none, with_spex):
    for active, expected in ((None, with_none), ("spex", with_spex)):
        got = select(ROUTER, active, Choice(choice, probability))
        assert (got.destination, got.active, got.source, got.probability) == (
            *expected,
            probability,
        )


@pytest.mark.parametrize(
    "choice",
    [
        None,
        Choice("tickets", BELOW[0.75]),
        Choice("continue", BELOW[0.75]),
        Choice("information", BELOW[0.65]),
        Choice("no_such_flow", 1),
        *(
            Choice(name, each)
            for name in ("tickets", "information", "continue")
            for each in (math.nan, math.inf, -math.inf, math.nextafter(1, 2), -0.1)
        ),
    ],
)
@pytest.mark.parametrize("active", [None, "spex"])
def test_anything_doubtful_falls_back_and_changes_nothing(choice, active):
    got = select(ROUTER, active, choice)
    assert (got.destination, got.active, got.source) == (active or "uncertain", active, "fallback")
    assert got.probability is None or 0 <= got.probability <= 1


@pytest.mark.parametrize(
    "text",
    [
        *("yes", "yes please", "yeah", "yep", "sure", "ok", "okay", "please do", "help"),
        *("help please", "no", "no thanks", "0", "12", "a.b+c@mail.example.com"),
    ],
)
@pytest.mark.parametrize("dress", ["{}", "{}.", "{}!!", " {} . ! "])
def test_a_routine_message_continues_an_active_flow_without_the_classifier(text, dress):
    for typed in (dress.format(text), dress.format(text.upper())):
        got = by_rule(ROUTER, Question(typed, "spex")).selection
        assert (got.destination, got.active, got.source) == ("spex", "spex", "continue")
        assert by_rule(ROUTER, Question(typed)) is None


@pytest.mark.parametrize(
    "text",
    ["yes?", "yes, and sponsor too", "2.5", "-1", "2 tickets", "a@b", "mail a@example.com", "!"],
)
def test_anything_else_is_not_routine(text):
    assert by_rule(ROUTER, Question(text, "spex")) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yes, please!", {"yes": True}),
        ("Sí", {"yes": True}),
        ("yes but make it 3", {"number": 3}),
        ("ok?", {}),
        ("not ok", {}),
        ("No thanks.", {"no": True}),
        ("please cancel my booking", {"cancel": True}),
        ("don't cancel it", {}),
        ("two, for a1@example.com.", {"number": 2, "email": "a1@example.com"}),
        ("the VIP one", {}),
        ("3 or 4 at €495 on 12/05", {}),
        ("a@example.com or b@example.com", {}),
    ],
)
def test_what_a_workflow_is_told_of_a_message(text, expected):
    found = message_facts.read(text)
    assert {key: found[key] for key in found.keys() - {"text", "words"} if found[key]} == expected


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("Can I speak to a real person?", True),
        ("human please", True),
        ("This is useless. I want a human", True),
        ("quiero hablar con una persona", True),
        ("Kann ich mit einem Menschen sprechen?", True),
        ("I don't need to talk to a person", False),
        ("how much is it per person", False),
        ("I'd like to talk to someone about sponsoring", False),
        ("one person", False),
    ],
)
def test_asking_for_a_person(text, asks):
    assert message_facts.asks_for_a_person(text) is asks

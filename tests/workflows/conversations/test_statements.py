import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.core.util.values import require_storable
from workflows.conversations import message_facts, statements

A, B = "Ann@example.com", "bob@example.com"


def stated(text):
    return statements.read(text)["stated"]


def counts(text):
    return [(each["number"], each["of"]) for each in stated(text)["counts"]]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *[("3", 3), ("Twenty-five.", 25), ("twenty five please", 25), ("just one", 1)],
        *[("a hundred", 100), ("veinticinco", 25), ("fünfundzwanzig", 25), ("vingt et un", 21)],
        *[("2 for 14 October", 2), ("for four", 4), ("3 of us", 3), ("VIP, 2", 2), ("a dozen", 12)],
        ("two, our sponsor is paying", 2),
        *[
            (text, None)
            for text in (
                *("14 October", "October, 14", "the fourteenth", "14/10", "9:30", "at 9", "€40"),
                *("2.5", "-3", "1,000", "two and a half", "3 or 4", "3-4", "3 to 4", "up to 5"),
                *("maybe 3", "3?", "is 3 too many", "not 3", "room 12", "I'm 35", "2 more"),
                *("the VIP one", "no one", "just once", "um", "3 sept", "2, 3", "me plus 2"),
                *("one for me and one for my colleague", "+44 20 7946 0958", "9" * 30),
            )
        ],
    ],
)
def test_a_number_as_an_answer(text, number):
    assert statements.read(text)["answer"]["number"] == number


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'd like twenty five passes", [(25, "passes")]),
        ("2x VIP", [(2, "vip")]),
        ("zwei VIP bitte", [(2, "vip")]),
        ("para tres personas", [(3, "personas")]),
        ("3 people are coming", [(3, "people")]),
        ("we are a team of six", [(6, "")]),
        ("yes but make it 3", [(3, "")]),
        ("no, 3", [(3, "")]),
        ("change it from 2 to 3", [(3, "")]),
        ("sorry, two not three", [(2, "")]),
        ("not two but three tickets", [(3, "tickets")]),
        ("I want 2 tickets for 3 days", [(2, "tickets"), (3, "days")]),
        ("2 tickets, no 3", [(2, "tickets"), (3, "")]),
        *[
            (text, [])
            for text in (
                *("3", "a ticket for 14 October", "day 2 tickets", "do 5 tickets cost less"),
                *("can you make it 3?", "I already have 2 tickets", "I don't need 2 tickets"),
                *("we are a company of 200 people", "me and 2 people", "remove one pass"),
                *("3 or 4 tickets", "if it is cheap I want 9 tickets", "2 tickets are too many"),
            )
        ],
    ],
)
def test_stated_counts(text, expected):
    assert counts(text) == expected


@pytest.mark.parametrize(
    ("text", "is_stated", "is_denied"),
    [
        *[
            (text, True, False)
            for text in (
                *("VIP", "the VIP one please", "I'll go with VIP", "VIP is fine", "no, VIP"),
                *("VIP not standard", "not standard, VIP", "VIP because standard is dull"),
                *("I want VIP, what does it cost?", "VIP if possible", "Hi. Make it VIP."),
                *("upgrade from standard to VIP", "standard, no, VIP"),
            )
        ],
        *[
            (text, False, True)
            for text in (
                *("not VIP", "no VIP", "I don't want VIP", "VIP is not for me", "VIP not needed"),
                *("anything but VIP", "standard rather than VIP", "kein VIP"),
                *("VIP, no thanks", "switch from VIP to standard"),
            )
        ],
        *[
            (text, False, False)
            for text in (
                *("VIP?", "what is VIP", "VIP or standard", "maybe VIP", "VIP is too expensive"),
                *("I want to know what VIP includes", "my boss had VIP", "why not VIP?"),
                *("VIP, is that the one with dinner?", "I'm not sure about VIP"),
                *("Bob wants VIP", "tell me about VIP", "I need to ask my boss about VIP"),
            )
        ],
    ],
)
def test_a_word_is_stated_denied_or_only_mentioned(text, is_stated, is_denied):
    found = statements.read(text)
    assert ("vip" in found["stated"]["words"]) is is_stated
    assert ("vip" in found["denied"]) is is_denied


@pytest.mark.parametrize(
    ("text", "own", "as_answer"),
    [
        *[
            (text, A, A)
            for text in (
                *(A, f"<{A}>.", f"My email is {A}", f"please send it to {A}", f"sorry, it's {A}"),
                *(f"{A} not {B}", f"use {A} instead of {B}", f"change the email to {A}"),
                *(f"{A} is my email", f"you can reach me at {A}"),
                f"my email is {A}. Can {B} come too?",
            )
        ],
        (f"two passes for {A}", None, A),
        (f"send the invoice to {A}", None, A),
        (f"send it to my assistant at {A}", None, A),
        *[
            (text, None, None)
            for text in (
                *(f"can my colleague {B} come too?", f"my colleague is {B}", f"cc {B}"),
                *(f"his email is {B}", f"send it to {B} too", f"don't use {B}", f"{A} or {B}"),
                *(f"{A}, {B}", f"I wrote to {B} yesterday", f"one for my boss, {B}"),
                *(f"my old email was {B}", f"can my colleague come too? {B}"),
            )
        ],
    ],
)
def test_whose_address_it_is(text, own, as_answer):
    found = statements.read(text)
    assert (found["stated"]["email"], found["answer"]["email"]) == (own, as_answer)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *[(each, each) for each in ("Acme, Inc.", "No Limits Ltd", "Can Do GmbH", "3M", "acme")],
        ("We're Smith & Daughters", "Smith & Daughters"),
        ("our company is called Initech", "Initech"),
        *[
            (text, None)
            for text in (
                *("why do you ask", "Acme?", "I don't know", "not sure yet", "help", "yes", A),
                *("I'd rather sponsor", "actually both", "one moment", "!!!"),
            )
        ],
    ],
)
def test_a_name_as_an_answer(text, name):
    assert statements.read(text)["answer"]["name"] == name


@pytest.mark.parametrize(
    ("text", "number"),
    [("twenty five", 25), ("a ticket for 14 October", None), ("order 4823", 4823)],
)
def test_the_one_number_in_a_message(text, number):
    assert message_facts.read(text)["number"] == number


PIECES = [A, B, "address_xx", "x", "\N{FULLWIDTH LOW LINE}", "_", "not", "two", "14", *" ,.?@-"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(st.characters(codec="utf-8", min_codepoint=1))))
def test_any_text_can_be_read_and_stored(pieces):
    require_storable(statements.read("".join(pieces)))

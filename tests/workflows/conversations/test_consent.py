"""A yes is consent only as an answer to the question that asks for it."""

import pytest

from tests.workflows.conversations.test_sessions import BUY, enquiries, to_consent
from workflows.conversations import message_facts, services


def test_an_ok_to_a_hand_over_is_no_consent(visitor, partner):
    to_consent(visitor)
    assert "colleague" in visitor.says("Can I talk to a real person?")
    assert "May we store" in visitor.says("ok") and enquiries(partner) == []
    visitor.says("yes")
    assert len(enquiries(partner)) == 1


def test_a_yes_to_a_colleague_is_no_consent(visitor, engine, partner):
    to_consent(visitor)
    visitor.says("Can I talk to a real person?")
    engine.resolve(visitor.conversation, "reply", patch={"text": "Shall I hold off for now?"})
    assert "May we store" in visitor.says("yes") and enquiries(partner) == []


def test_a_yes_to_the_repeated_question_is_consent(visitor, partner):
    to_consent(visitor)
    visitor.says("Where is the venue?", "yes")
    assert len(enquiries(partner)) == 1


def test_a_yes_that_arrived_before_the_question_is_no_consent(visitor, partner, monkeypatch):
    visitor.says(BUY, "VIP", "2")
    route = services._route

    def overtaken(conversation, question):
        monkeypatch.setattr(services, "_route", route)
        visitor.says("buyer@example.com")
        return route(conversation, question)

    monkeypatch.setattr(services, "_route", overtaken)
    assert "May we store" in visitor.says("ok") and enquiries(partner) == []


def test_a_yes_to_a_question_that_was_never_shown_is_no_consent(visitor, partner):
    visitor.says(BUY, "VIP", "2")
    shown = visitor.last["last_id"]
    visitor.says("buyer@example.com")
    assert visitor.says("ok", after=shown).count("May we store") == 2 and enquiries(partner) == []
    visitor.says("ok", after=visitor.last["last_id"])
    assert len(enquiries(partner)) == 1


@pytest.mark.parametrize("after", [-1, "soon", 2**63])
def test_after_must_be_an_id(visitor, after):
    response = visitor.post(BUY, after=after)
    assert response.status_code in (400, 422) and "after" in response.text


@pytest.mark.parametrize(
    "text",
    [
        "please correct",
        "correct, please",
        "please confirm",
        "yes, buyer@example",
        "ok\N{FULLWIDTH QUESTION MARK}",
        "\N{INVERTED QUESTION MARK}vale",
        "ok \N{THUMBS DOWN SIGN}",
    ],
)
def test_a_request_a_question_or_a_correction_is_no_yes(text):
    assert not message_facts.read(text)["yes"]


@pytest.mark.parametrize("text", ["Correct.", "yes, confirm", "Yes please \N{THUMBS UP SIGN}"])
def test_a_plain_yes_is_one(text):
    assert message_facts.read(text)["yes"]

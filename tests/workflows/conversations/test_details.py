"""A detail comes only from an answer to its question or a plain statement of it."""

import pytest

from tests.workflows.conversations.test_sessions import AGENDA, BUY, enquiries, to_consent

TIMES = "\N{MULTIPLICATION SIGN}"
EXHIBIT = "We want to exhibit, can you help us set that up?"


def test_a_date_is_no_count(visitor):
    assert "How many" in visitor.says("I want to buy a ticket for 14 October", "standard")


def test_only_a_count_answers_how_many(visitor):
    visitor.says(BUY, "VIP")
    for text in ["October 14", "for 2 days", "one moment", "3 or 4", "I am 35", "about 5"]:
        assert "How many" in visitor.says(text), text
    assert f"25 {TIMES} VIP" in visitor.says("twenty five", "buyer@example.com")


def test_a_number_does_not_answer_another_question(visitor):
    assert "How many" in visitor.says(BUY, "2", "VIP")


def test_a_pass_that_is_refused_is_not_chosen(visitor):
    assert "Which pass" in visitor.says(BUY, "not VIP")
    assert "How many standard" in visitor.says("standard, VIP is too expensive")


def test_one_message_can_state_everything(visitor):
    said = visitor.says(BUY, "two VIP tickets, my email is Buyer@example.com")
    assert said.startswith(f"That is 2 {TIMES} VIP for Buyer@example.com")


def test_questions_and_remarks_change_nothing(visitor, partner):
    to_consent(visitor)
    for text in [
        "can my colleague bob@example.com come too?",
        "my colleague is bob@example.com",
        "we had 5 standard tickets last year",
        "one VIP and two standard",
        "I need a table for 12",
        "add 3 more tickets",
    ]:
        assert f"2 {TIMES} VIP for buyer@example.com" in visitor.says(text), text
    assert "I have changed nothing" in visitor.last["replies"][0]
    visitor.says("yes")
    (sent,) = enquiries(partner)
    assert (sent["quantity"], sent["pass"], sent["email"]) == (2, "VIP", "buyer@example.com")


def test_a_change_is_said_aloud(visitor, partner):
    to_consent(visitor)
    for text, change in [
        ("sorry, three not two", "the number of passes from 2 to 3"),
        ("4", "the number of passes from 3 to 4"),
        ("standard instead of VIP", "the pass from VIP to standard"),
        ("use me@example.com", "the email address from buyer@example.com to me@example.com"),
    ]:
        visitor.says(text)
        assert visitor.last["replies"][0] == f"I have changed {change}."
    visitor.says("yes")
    (sent,) = enquiries(partner)
    assert (sent["quantity"], sent["pass"], sent["email"]) == (4, "standard", "me@example.com")


def test_a_change_is_said_before_the_summary_too(visitor):
    said = visitor.says(BUY, "VIP", "2", "make it 3")
    assert "from 2 to 3" in said and "Which email" in said


@pytest.mark.parametrize(
    ("text", "told", "asked"),
    [
        ("not VIP", "dropped the pass (VIP)", "Which pass"),
        ("no, that's not my email", "dropped the email address (buyer@example.com)", "Which email"),
        ("make it 60", "dropped the number of passes (2)", "from 1 to 50"),
    ],
)
def test_a_detail_that_is_taken_back_is_asked_for_again(visitor, text, told, asked):
    to_consent(visitor)
    said = visitor.says(text)
    assert told in said and asked in said


def test_a_sponsor_is_read_with_the_same_care(visitor, partner):
    visitor.says(EXHIBIT)
    for text in ["I don't know yet", "do you need the legal name?"]:
        assert "company called" in visitor.says(text), text
    assert "from exhibiting to sponsoring" in visitor.says("actually sponsor rather than exhibit")
    visitor.says("the company is Stand Out Ltd", "x@example.com", "I can't stand queues")
    visitor.says("my colleague is bob@example.com", "yes")
    (sent,) = enquiries(partner)
    assert (sent["interest"], sent["company"]) == ("sponsoring", "Stand Out Ltd")
    assert sent["email"] == "x@example.com"


def test_a_new_company_name_is_said_aloud(visitor):
    visitor.says(EXHIBIT, "Acme Ltd", "x@example.com", "company")
    assert "the company from Acme Ltd to Akme Ltd" in visitor.says("Akme Ltd")


def test_an_agenda_is_read_with_the_same_care(visitor, partner):
    assert "Which tracks" in visitor.says(AGENDA, "not AI")
    visitor.says("everything except payments", "x@example.com")
    assert "to AI and security." in visitor.says("drop leadership")
    visitor.says("add payments", "yes")
    assert enquiries(partner)[0]["interests"] == "AI and security and payments"

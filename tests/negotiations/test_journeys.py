"""From import to each outcome, through the real queue, a loopback gateway and a moved clock."""

from datetime import timedelta
from itertools import pairwise

import pytest

from orchestration.core.errors import Refused
from orchestration.core.models import AuditEntry, Job
from orchestration.negotiations import services
from orchestration.negotiations.models import Negotiation
from tests.support.talks import BASE, THEM, advice


def ended(talks, outcome):
    talks.wait("1m")
    negotiation = talks.now()
    assert (negotiation.state, negotiation.outcome) == ("completed", outcome)
    assert talks.why().disposition == "finished" and not talks.tasks()
    assert not Job.objects.filter(**negotiation.subject.columns).exists()
    return negotiation


def test_traded(talks):
    talks.start(["Rifle", "Rifle"])
    assert talks.actions() == [
        *("check_inventory_friend", "check_inventory_ours", "check_language"),
        *("send_message", "wait"),
    ]
    talks.says("Would you take my rifle for yours?")
    talks.wait("2m")
    talks.resolve("reply", text="Yes, please send an offer.")
    talks.wait("2m")
    assert talks.now().state == "awaiting_reply"
    talks.offers(2)
    talks.offers(3, holds=["Rifle", "Pistol"])
    talks.wait("2m")
    assert "offer 77 is accepted" in talks.incident().cause
    talks.resolve("close")

    negotiation = ended(talks, "traded")
    assert talks.sent()[1:] == ["Yes, please send an offer."] and not talks.steam.removed()
    moves = AuditEntry.objects.filter(event="negotiation.moved", subject_id=negotiation.pk)
    assert [each.after for each in moves.order_by("pk")] == [
        *("awaiting_reply", "replying", "awaiting_reply", "traded")
    ]


@pytest.mark.parametrize("state", ["Accepted", "InEscrow"])
def test_gifted_even_if_what_they_keep_is_worth_a_trade(talks, state):
    talks.use_model(advice("close"))
    talks.start(["Plain Case", "Rifle"], "reserve_pipeline")
    assert talks.templates() == ["request_cases_as_gift"]
    talks.offers(state, holds=["Rifle"])
    talks.wait("2m")
    ended(talks, "gifted")


def test_a_contact_who_never_answers_gets_exactly_four_messages(talks):
    talks.start(["Rifle"], name="Some Name")
    talks.wait("100d")
    negotiation = ended(talks, "unanswered")
    assert talks.templates() == ["trade_initiation_match", *(f"follow_up_trade_{n}" for n in "123")]
    assert [("automated" in text, "Some Name" in text) for text in talks.sent()] == [
        (True, True),
        *[(False, True)] * 3,
    ]
    times = [*negotiation.messages.values_list("at", flat=True), negotiation.ended_at]
    assert [(b - a).days for a, b in pairwise(times)] == [1, 3, 7, 7]
    assert not talks.steam.removed()
    assert talks.load([{"steam_id": THEM}]).started == 0


def test_a_private_inventory_is_read_daily_and_noticed_when_it_opens(talks):
    talks.start(None)
    talks.wait("3d")
    assert talks.templates() == ["ask_open_inventory", "follow_up_private_inventory_1"]
    assert 4 <= len(talks.steam.reads_of(THEM)) <= 5
    talks.steam.holdings[THEM] = ["Rifle"]
    talks.wait("100d")
    assert talks.templates()[2:] == ["follow_up_trade_2", "follow_up_trade_3"]
    ended(talks, "unanswered")


def test_redirected_with_the_conversation_handed_over(talks):
    talks.add_account("small", "76561198000000903", ["Rifle"], is_base=True)
    talks.add_account("vault", BASE, ["Knife"], is_base=True)
    talks.use_model(advice("wait"))
    first = talks.start(["Knife", "Knife"])
    talks.wait("25h")
    assert talks.templates() == ["redirect_to_base", "follow_up_redirect_1"]
    assert all(f"profiles/{BASE}" in text for text in talks.sent())

    talks.says("Hello, your other account sent me over here.", account="vault")
    talks.wait("2m")
    old, new = Negotiation.objects.get(pk=first.pk), talks.now()
    assert (old.state, old.outcome) == ("completed", "redirected")
    assert (new.account.name, new.referred_from, new.objective) == ("vault", old, "trade")
    assert "earlier conversation: 2" in new.rulings.first().trail[0]
    assert "too few items" in talks.consultations()[0].json["messages"][1]["content"]
    talks.wait("10d")
    assert len(talks.sent()) == 2


def test_with_no_base_account_that_suits_it_blocks_until_one_does(talks):
    talks.add_account("vault", BASE, ["Rifle"], is_base=True)
    talks.start(["Knife"])
    assert talks.incidents() == [("blocked", "no_base_account")] and not talks.sent()
    talks.steam.holdings[BASE] = ["Knife"]
    talks.resolve("retry")
    talks.wait("2m")
    assert talks.templates() == ["redirect_to_base"]


def test_an_imported_redirect_is_explained_not_repeated(talks):
    talks.add_account("vault", BASE, ["Knife"], is_base=True)
    talks.load({THEM: "FRONT"})
    talks.start(["Rifle"])
    assert talks.templates() == ["follow_up_redirect_1"]
    assert BASE in talks.sent()[0] and "automated" in talks.sent()[0]


def test_a_contact_with_only_a_redirect_record_is_met_at_the_base(talks):
    talks.add_account("vault", BASE, ["Knife"], is_base=True)
    talks.steam.holdings[THEM] = ["Knife"]
    talks.load({THEM: "retired-account"})
    talks.event("friend_added", account="vault")
    talks.wait("2m")
    assert talks.templates() == ["trade_initiation_match"]
    assert "referred by retired-account" in talks.now().rulings.first().trail[0]


@pytest.mark.parametrize("word", ["STOP", "no me escribas más", "pare", "Stopp", "стоп"])
def test_opted_out_from_every_account_for_good(talks, word):
    talks.add_account("vault", BASE, ["Knife"], is_base=True)
    talks.start(["Rifle"])
    talks.wait("23h 59m 30s")
    assert "message" in talks.tasks()
    assert talks.says(word)["result"] == "opted_out"
    talks.says("hello?")
    talks.wait("60d")
    ended(talks, "opted_out")
    assert len(talks.sent()) == 1 and not talks.incidents()
    with pytest.raises(Refused, match="asked us to stop"):
        services.start_negotiation(account="vault", contact=THEM, actor=talks.actor)


def test_a_stranger_can_opt_out_before_being_imported(talks):
    assert talks.says("hello")["result"] == "ignored"
    talks.says("stop")
    assert talks.load([{"steam_id": THEM}]).skipped[0].detail == "They have opted out."


@pytest.mark.parametrize("holds", [[], ["Pistol"]], ids=["empty", "a match with little"])
def test_removed_at_once(talks, holds):
    talks.start(holds)
    assert ended(talks, "removed").friend_removed
    assert (talks.steam.removed(), talks.sent()) == ([THEM], [])


def test_an_offer_that_no_webhook_reported_stops_a_removal(talks):
    talks.steam.offers[THEM] = [{"id": "5", "state": 11}]
    talks.start([])
    assert not talks.steam.removed()
    assert set(talks.tasks()) == {"ai", "follow_up"}


def give_everything(talks):
    talks.use_model(advice("wait"))
    talks.start(["Pistol"], "reserve_pipeline")
    talks.offers("InEscrow", holds=[])
    talks.wait("1h")
    assert talks.waiting_for() == "scheduled_removal"


def test_removed_after_14_days(talks):
    give_everything(talks)
    due = talks.tasks()["follow_up"].due_at
    talks.wait("7d")
    talks.offers("Accepted")
    talks.wait("6d 22h")
    assert talks.tasks()["follow_up"].due_at == due and not talks.steam.removed()
    reads = len(talks.steam.reads_of(THEM))
    talks.wait("2h")
    negotiation = ended(talks, "gifted")
    assert talks.steam.removed() == [THEM] and negotiation.friend_removed
    assert len(talks.steam.reads_of(THEM)) == reads + 1
    assert negotiation.ended_at - negotiation.started_at > timedelta(days=14)


@pytest.mark.parametrize(
    ("state", "holds", "cause"),
    [
        ("InEscrow", [], "still open"),
        ("Canceled", [], "rolled back"),
        ("Accepted", ["Rifle"], "no longer empty"),
    ],
)
def test_a_person_decides_a_scheduled_removal_that_is_in_doubt(talks, state, holds, cause):
    give_everything(talks)
    talks.steam.offers[THEM], talks.steam.holdings[THEM] = [{"id": "77", "state": state}], holds
    talks.wait("15d")
    assert cause in talks.incident().cause and not talks.steam.removed()
    talks.resolve("wait")
    talks.wait("15d")
    assert cause in talks.incident().cause and not talks.steam.removed()
    talks.resolve("remove")
    ended(talks, "removed" if state == "Canceled" else "gifted")
    assert talks.steam.removed() == [THEM]


def test_a_reported_rollback_is_not_removed_without_a_person(talks):
    give_everything(talks)
    talks.offers("Canceled")
    talks.wait("15d")
    assert "rolled back" in talks.incident().cause and not talks.steam.removed()


def test_they_are_answered_while_a_removal_is_scheduled_after_a_rollback(talks):
    give_everything(talks)
    talks.offers("Canceled")
    talks.wait("1h")
    asked = len(talks.consultations())
    talks.says("Where did my items go?")
    talks.wait("5m")
    assert len(talks.consultations()) == asked + 1


def test_it_ends_when_they_remove_us(talks):
    talks.start(["Rifle"])
    talks.event("friend_removed")
    talks.wait("30d")
    ended(talks, "removed")
    assert len(talks.sent()) == 1


def test_an_idle_negotiation_goes_to_its_owner(talks):
    talks.use_model(advice("wait"))
    talks.start(["Rifle"])
    talks.says("Let me think about it.")
    talks.wait("29d 23h")
    assert (talks.why().disposition, talks.incidents()) == ("waiting", [])
    talks.wait("2h")
    assert talks.incidents() == [("blocked", "idle")]
    assert talks.incident().assignee.username == "operator"
    talks.resolve("wait")
    talks.wait("31d")
    assert talks.incidents() == [("blocked", "idle")]
    talks.says("I am back.")
    assert talks.incidents() == []


def test_a_message_after_the_end_reaches_a_person(talks):
    first = talks.start(["Rifle"])
    talks.wait("30d")
    talks.says("Sorry, I was away. Still interested?")
    assert talks.incidents() == [("needs_review", "wrote_after_end")]
    talks.resolve("restart")
    assert (talks.now().referred_from, talks.now().control) == (first, "taken_over")


@pytest.mark.parametrize("holds", [["Plain Case"], None])
def test_an_offer_sent_without_a_word_reaches_a_person(talks, holds):
    talks.start(holds, "reserve_pipeline")
    talks.offers("Active")
    talks.wait("5d")
    assert "offer 77 is active" in talks.incident().cause and len(talks.sent()) == 1


def test_a_rollback_after_the_end_is_not_hidden_by_an_earlier_message(talks):
    talks.start(["Rifle", "Rifle"])
    talks.offers("InEscrow")
    services.act("close", negotiation_id=talks.now().pk, actor=talks.actor)
    talks.says("Thanks!")
    talks.offers("Canceled")
    assert "Offer 77 became Canceled" in talks.incident().cause

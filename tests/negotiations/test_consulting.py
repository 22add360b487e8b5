import json

import pytest

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden, Invalid, Refused
from orchestration.core.inbox import services
from orchestration.core.queue.handlers import Reply
from orchestration.core.worker import turns
from tests.support.talks import THEM, advice


def test_three_messages_within_a_minute_get_one_consultation_and_one_reply(talks):
    talks.set(approve_drafts=False)
    talks.use_model(advice("reply", "Yes, it is."))
    talks.start(["Rifle"])
    burst = ["Hello", "about that rifle", "is it still available?"]
    for text in burst:
        talks.says(text)
        talks.wait("29s")
    talks.wait("1h")
    (asked,) = talks.consultations()
    context = json.loads(asked.json["messages"][1]["content"])
    assert [each["text"] for each in context["conversation"][1:]] == burst
    assert (context["objective"], context["their_inventory"]["dollars"]) == ("trade", "20.00")
    assert talks.sent()[1:] == ["Yes, it is."]


def test_a_reply_is_a_draft_until_an_approver_has_seen_it(talks, staff):
    talks.use_model(advice("reply", "A draft."))
    talks.start(["Rifle"])
    talks.says("What do you want for it?")
    talks.wait("3h")
    assert talks.incidents() == [("approval", "draft")] and len(talks.sent()) == 1
    with pytest.raises(Forbidden):
        talks.resolve("approve", actor=Actor(staff("operator"), "api"))
    with pytest.raises(Invalid, match="cannot be sent"):
        talks.resolve("approve", text="Sign in at steam-gifts.example.com")
    talks.resolve("approve", text="Edited.", actor=Actor(staff("approver"), "api"))
    talks.wait("2m")
    assert talks.sent()[1:] == ["Edited."]


def test_a_rejected_draft_goes_to_an_operator(talks):
    talks.use_model(advice("reply", "A draft."))
    talks.start(["Rifle"])
    talks.says("What do you want for it?")
    talks.wait("2m")
    talks.resolve("reject")
    talks.wait("1d")
    assert talks.incidents() == [("blocked", "consultation")]
    assert (len(talks.consultations()), len(talks.sent())) == (1, 1)


def test_an_unfair_reply_is_never_sent_by_itself(talks):
    talks.set(approve_drafts=False)
    talks.use_model(advice("reply", "Please tell me your Steam Guard code."))
    talks.start(["Rifle"])
    talks.says("What do you need from me?")
    talks.wait("1h")
    assert "cannot be sent as it is" in talks.incident().cause
    with pytest.raises(Invalid):
        talks.resolve("approve")
    assert len(talks.sent()) == 1


@pytest.mark.parametrize("approve_drafts", [True, False], ids=["a draft", "a queued reply"])
def test_news_withdraws_an_answer_that_it_has_made_wrong(talks, approve_drafts):
    talks.set(approve_drafts=approve_drafts)
    talks.use_model(advice("reply", "First."), advice("reply", "Second."))
    talks.start(["Rifle"])
    talks.says("I would like the rifle")
    talks.wait("90s")
    talks.says("no, wait, I meant the knife")
    talks.wait("59s")
    assert len(talks.consultations()) == 1
    talks.wait("5s")
    if approve_drafts:
        talks.resolve("approve")
    talks.wait("2m")
    assert talks.sent()[1:] == ["Second."]
    assert talks.now().messages.get(status="withdrawn").text == "First."


def test_an_answer_is_dropped_if_they_wrote_while_the_model_was_thinking(talks, clock):
    talks.set(approve_drafts=False)
    talks.use_model(advice("reply", "First."), advice("reply", "Second."))
    talks.start(["Rifle"])
    talks.says("I would like the rifle")
    talks.wait("50s")
    clock.shift(10)
    job, call = talks.engine.begin_call("ai")
    talks.says("no, wait, I meant the knife")
    turns.take_alone(turns.Turn(job, Reply(call.ticket, call.perform())))
    talks.engine.expire_leases()
    talks.wait("5m")
    assert talks.sent()[1:] == ["Second."]


def test_a_reply_withdraws_the_opener(talks):
    talks.start(["Rifle"], wait="30s")
    talks.says("Hi, do you want to trade?")
    talks.wait("5m")
    assert talks.sent() == [] and talks.now().state == "replying"
    talks.resolve("reply", text="Yes.")
    talks.wait("1m")
    assert talks.sent()[0].startswith("Yes.\n\nThis is an automated message")


def test_the_model_sees_an_inventory_that_was_opened_during_the_burst(talks):
    talks.use_model(advice("wait"))
    talks.start(None)
    talks.says("one moment please")
    talks.wait("30s")
    talks.steam.holdings[THEM] = ["Rifle"]
    talks.says("done, have a look at it")
    talks.wait("1m")
    (asked,) = talks.consultations()
    assert json.loads(asked.json["messages"][1]["content"])["their_inventory"]["items"] == 1


def test_with_no_model_a_person_answers_what_they_have_read(talks):
    talks.start(["Rifle"])
    talks.says("Is the rifle available?")
    talks.wait("1m")
    incident, seen = talks.incident(), talks.now().digest
    talks.says("And the case?")
    talks.wait("5m")
    assert talks.incident() == incident
    with pytest.raises(Refused, match="news since you looked"):
        talks.resolve("reply", text="Yes.", confirm=seen)
    with pytest.raises(Invalid, match="text"):
        talks.resolve("reply")
    talks.resolve("reply", text="Both are.", confirm=talks.now().digest)
    talks.wait("2d")
    assert talks.sent()[1] == "Both are." and talks.templates()[2] == "follow_up_trade_1"


@pytest.mark.parametrize(
    ("action", "incidents", "outcome"),
    [
        ("hand_over", [("blocked", "consultation")], ""),
        ("wait", [], ""),
        ("close", [], "no_deal"),
    ],
)
def test_the_other_things_that_a_model_can_choose(talks, action, incidents, outcome):
    talks.use_model(advice(action))
    talks.start(["Rifle"])
    talks.says("Not today, thank you.")
    talks.wait("10d")
    assert (talks.incidents(), talks.now().outcome) == (incidents, outcome)
    assert (len(talks.consultations()), len(talks.sent())) == (1, 1)


@pytest.mark.parametrize(
    "answer",
    [
        advice("accept_the_offer"),
        advice("reply"),
        (200, {"choices": [{"message": {"content": "Sure thing!"}}]}),
        (200, {"error": {"message": "overloaded"}}),
        (500, {}),
    ],
)
def test_a_useless_answer_is_tried_three_times_and_escalates(talks, answer):
    talks.use_model(answer)
    talks.start(["Rifle"])
    talks.says("Is the rifle available?")
    talks.wait("1d")
    assert len(talks.consultations()) == 3
    assert talks.incidents() == [("escalation", "task_escalated")]


def test_two_bots_cannot_talk_forever(talks):
    talks.set(approve_drafts=False, most_consultations=3)
    talks.use_model(advice("reply", "Anything else?"))
    talks.start(["Rifle"])
    for _ in range(6):
        talks.says("Thank you for your message.")
        talks.wait("3m")
    assert len(talks.consultations()) == 3
    assert talks.incidents() == [("blocked", "consultation")]


@pytest.mark.parametrize(
    ("profile", "says", "language"),
    [
        ({"language": "german"}, "Hola, ¿quieres cambiar tu rifle por el mío?", "es"),
        ({"language": "german"}, "ok", "de"),
        ({"language": "klingon"}, "ok", "pt"),
        (None, "ok", "pt"),
    ],
)
def test_language_comes_from_messages_then_the_profile_then_the_playbook(
    talks, profile, says, language
):
    talks.set(default_language="pt")
    if profile:
        talks.steam.profiles[THEM] = profile
    talks.start(["Rifle"])
    talks.says(says)
    talks.wait("1m")
    assert talks.now().language == language
    assert len(talks.steam.sent("/profile")) == 1


def test_a_language_that_is_not_shipped_gets_the_default_text(talks):
    talks.set(default_language="de")
    talks.start(["Rifle"], language="French")
    assert talks.now().language == "fr" and "automati" in talks.sent()[0]


@pytest.mark.parametrize("action", ["wait", "close"])
def test_a_message_that_staff_have_not_seen_is_not_waved_away(talks, action):
    talks.start(["Rifle"])
    talks.says("One moment.")
    talks.wait("2m")
    seen = next(x.confirm for x in services.offered(talks.incident()) if x.action == action)
    talks.says("What would you give for my rifle?")
    with pytest.raises(Refused, match="news since you looked"):
        talks.resolve(action, confirm=seen)

"""A message that may be a stop sends nothing more, and a person says which it is."""

import pytest

from orchestration.core.errors import Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import Alert
from orchestration.core.privacy import retention
from orchestration.negotiations import services
from orchestration.negotiations.models import Contact
from tests.negotiations.test_journeys import ended
from tests.support.talks import BASE, THEM, advice

DOUBTFUL = "Stop, wait. I sent the wrong offer"
ASKED = [("needs_review", "doubtful_stop")]


def steer(talks, command):
    services.act(command, negotiation_id=talks.now().pk, actor=talks.actor)


def with_a_follow_up_queued(talks):
    talks.start(["Rifle"])
    talks.wait("23h 59m 30s")
    assert "message" in talks.tasks()


def answering_by_itself(talks):
    talks.set(approve_drafts=False)
    talks.use_model(advice("reply", "No problem."))


@pytest.mark.parametrize(
    "text",
    [
        "Please don't remove me, I will send the offer tomorrow",
        DOUBTFUL,
        "Back off the price a bit and we have a deal",
    ],
)
def test_words_that_only_sound_like_a_stop_opt_nobody_out(talks, text):
    talks.start(["Rifle"])
    assert talks.says(text)["result"] == "recorded"
    talks.wait("2m")
    assert talks.now().is_talking and not talks.now().contact.opted_out_at
    assert talks.why().disposition == "blocked"


def test_a_request_not_to_reply_gets_no_reply(talks):
    answering_by_itself(talks)
    talks.start(["Rifle"])
    talks.says("Not interested. Please don't reply.")
    talks.wait("20d")
    assert len(talks.sent()) == 1


def test_nothing_is_sent_until_a_person_says_that_it_is_no_stop(talks):
    answering_by_itself(talks)
    with_a_follow_up_queued(talks)
    talks.says(DOUBTFUL, id="m1")
    talks.says("Hello?")
    talks.offers("Active")
    talks.wait("40d")
    assert talks.incidents() == ASKED and len(talks.sent()) == 1 and not talks.consultations()
    assert talks.incident().evidence["facts"] == {"They wrote": DOUBTFUL}
    assert DOUBTFUL not in "".join(Alert.objects.values_list("body", flat=True))

    talks.resolve("not_a_stop")
    talks.says(DOUBTFUL, id="m1")  # the gateway repeats itself
    talks.wait("5m")
    assert talks.sent()[1:] == ["No problem."] and not talks.incidents()


def test_a_person_can_say_that_it_is_a_stop(talks):
    talks.start(["Rifle"])
    talks.says(DOUBTFUL)
    talks.resolve("opt_out")
    contact = ended(talks, "opted_out").contact
    assert contact.opted_out_at and not (contact.stop_doubted_at or contact.doubtful_stop)


def test_a_plain_stop_settles_the_doubt(talks):
    talks.start(["Rifle"])
    talks.says(DOUBTFUL)
    talks.says("stop")
    talks.says(DOUBTFUL)
    ended(talks, "opted_out")


def test_a_second_doubtful_message_joins_the_first_and_must_be_read(talks):
    talks.start(["Rifle"])
    talks.says(DOUBTFUL)
    first, seen = talks.incident(), talks.now().digest
    talks.says("you're annoying")
    assert talks.incident() == first
    assert talks.incident().evidence["facts"]["They wrote"] == f"{DOUBTFUL}\nyou're annoying"
    with pytest.raises(Refused, match="news since you looked"):
        talks.resolve("not_a_stop", confirm=seen)


def test_an_open_consultation_cannot_be_answered_meanwhile(talks):
    talks.start(["Rifle"])
    talks.says("What do you offer?")
    talks.wait("2m")
    talks.says(DOUBTFUL)
    assert talks.incidents() == ASKED
    talks.resolve("not_a_stop")
    talks.wait("2m")
    assert talks.incidents() == [("blocked", "consultation")]


def test_staff_who_have_taken_over_must_decide_before_they_write(talks):
    talks.start(["Rifle"])
    steer(talks, "take_over")
    given = {"negotiation_id": talks.now().pk, "actor": talks.actor}
    services.say(text="Still there?", **given)
    talks.says(DOUBTFUL)
    with pytest.raises(Refused, match="may have asked us to stop"):
        services.say(text="Sorry!", **given)
    steer(talks, "resume")
    talks.wait("2d")
    assert talks.incidents() == ASKED and len(talks.sent()) == 1


def test_a_message_whose_fate_is_unknown_is_not_sent_again(talks):
    talks.steam.script("/messages", (504, {}), talks.steam.serve)
    talks.start(["Rifle"], wait="70s")
    talks.says(DOUBTFUL)
    talks.wait("2d")
    assert talks.incidents() == ASKED and talks.sent() == []


def test_what_is_said_to_another_account_holds_the_negotiation_too(talks):
    talks.add_account("vault", BASE, ["Knife"])
    with_a_follow_up_queued(talks)
    talks.says(DOUBTFUL, account="vault")
    talks.wait("5d")
    assert talks.incidents() == ASKED and len(talks.sent()) == 1
    talks.resolve("not_a_stop")
    talks.wait("2m")
    assert talks.templates() == ["trade_initiation_match", "follow_up_trade_1"]


def test_the_question_outlives_its_negotiation_and_holds_the_next(talks):
    talks.add_account("vault", BASE, ["Knife"])
    talks.start(["Rifle"])
    talks.says(DOUBTFUL)
    steer(talks, "close")
    assert talks.incidents() == ASKED
    services.start_negotiation(account="vault", contact=THEM, actor=talks.actor)
    talks.wait("2d")
    assert talks.incidents() == ASKED and incidents.all_open().count() == 1
    assert len(talks.sent()) == 1


def test_after_the_end_it_may_still_need_an_answer(talks):
    talks.start(["Rifle"])
    steer(talks, "close")
    talks.says(DOUBTFUL)
    assert talks.incidents() == ASKED
    talks.resolve("not_a_stop")
    assert talks.incidents() == [("needs_review", "wrote_after_end")]


def test_a_stranger_is_asked_about_before_anything_is_sent(talks):
    assert talks.says(DOUBTFUL) == {"result": "recorded", "negotiation": None}
    talks.start(["Rifle"], wait="2d")
    assert talks.incidents() == ASKED and talks.sent() == []
    talks.resolve("not_a_stop")
    talks.wait("2m")
    assert len(talks.sent()) == 1


def test_a_strangers_words_are_pruned_but_the_doubt_stays(talks, settings):
    settings.OPSCONSOLE_RETENTION_DAYS = 30
    talks.says(DOUBTFUL)
    talks.wait("31d")
    retention.prune(actor=talks.actor)
    assert "wrong offer" not in Contact.objects.get().doubtful_stop
    talks.start(["Rifle"])
    assert talks.incidents() == ASKED

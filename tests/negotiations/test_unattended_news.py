"""News that the tree will not act on is told to the account's owner."""

from datetime import timedelta

import pytest

from orchestration.core.models import Alert
from orchestration.core.outbound import pauses
from orchestration.negotiations import services
from tests.support.talks import OTHER


def alerts():
    return list(Alert.objects.filter(incident=None).order_by("pk"))


def steer(talks, command):
    services.act(command, negotiation_id=talks.now().pk, actor=talks.actor)


@pytest.mark.parametrize(("command", "said"), [("pause", "paused"), ("take_over", "taken over")])
def test_a_burst_of_messages_is_one_alert_that_quotes_nobody(talks, command, said):
    negotiation = talks.start(["Rifle"], name="Ana")
    steer(talks, command)
    talks.says("Is the rifle still there?")
    talks.says("Hello?")
    (alert,) = alerts()
    assert alert.title == f"A message came while {negotiation} is {said}"
    assert alert.team == negotiation.account.owner
    assert negotiation.get_absolute_url() in alert.body
    assert "rifle" not in alert.body and "Ana" not in alert.body
    talks.wait("2h")
    talks.says("Anyone?")
    assert len(alerts()) == 2 and len(talks.sent()) == 1


def test_an_offer_during_a_pause_is_told_too(talks):
    talks.start(["Rifle"])
    steer(talks, "pause")
    talks.offers("Active")
    assert "An offer changed" in alerts()[0].title


def test_an_alert_does_not_stand_for_news_after_staff_have_acted(talks):
    talks.start(["Rifle"])
    steer(talks, "pause")
    talks.says("Hello?")
    steer(talks, "take_over")
    talks.says("Anyone?")
    services.say(negotiation_id=talks.now().pk, text="Here I am.", actor=talks.actor)
    talks.says("Good")
    assert len(alerts()) == 3


@pytest.mark.parametrize("scope", ["all", "account:front", "connection:gateway"])
def test_a_pause_of_many_negotiations_is_one_alert(talks, scope):
    talks.start(["Rifle"])
    talks.start(["Rifle"], contact=OTHER)
    pauses.pause(scope=scope, actor=talks.actor)
    talks.says("Hello?")
    talks.says("Hello?", contact=OTHER)
    talks.engine.work()
    (alert,) = alerts()
    assert "for front during a pause" in alert.title and alert.status != "pending"


def test_news_that_the_tree_answers_needs_no_alert(talks):
    owner = talks.start(["Rifle"]).account.owner
    pauses.pause_as_asked("connection:market", timedelta(seconds=20), team=owner)  # ends by itself
    talks.says("Hello?")
    assert alerts() == []

"""The order chat and approvals, from Slack and from Telegram."""

import json

import pytest
import yaml

from opsconsole.chat import accounts, approvals, setup
from opsconsole.chat.models import ChatApp, OutgoingMessage, ReceivedUpdate
from orchestration.core.actors import Actor
from orchestration.core.errors import Refused
from orchestration.core.inbox import handover
from orchestration.core.models import Alert, AuditEntry, Incident, Team
from orders.models import TradingRules
from tests.support.chat_services import Slack, Telegram
from tests.support.commands import answer, manage
from tests.support.definitions import approve
from tests.support.desk import Desk
from tests.support.partner import DROP

ONE, TWO, STRANGER = 11, 22, 99
both = pytest.mark.parametrize("chat", ["slack", "telegram"], indirect=True)


class Chat:
    def __init__(self, engine, service):
        self.engine, self.service = engine, service

    def send(self, update, **how):
        response = self.service.deliver(update, **how)
        self.engine.later("1s")
        return response

    def say(self, person, text):
        """All that the bot answers."""
        chat = self.service.direct(person)
        before = len(self.service.texts(chat))
        self.send(self.service.message(person, text))
        return "\n".join(self.service.texts(chat)[before:])

    def link(self, person, user):
        assert f"You are now {user}" in self.say(person, f"link {accounts.new_code(user)}")

    @property
    def posted(self):
        """The newest message in the channel, as it is now."""
        return dict(self.service.messages[self.service.channel][-1])

    def press(self, person, label="Approve", message=None):
        message = message or self.posted
        self.send(self.service.press(person, message, message["buttons"].get(label, label)))
        return self.service.notes[-1]


@pytest.fixture
def chat(request, engine, member, settings, ops):
    settings.OPSCONSOLE_URL = "https://ops.example.com"
    service = Slack() if request.param == "slack" else Telegram()
    where = {"service": service.name, "actor": engine.actor}
    setup.add_app(
        **where,
        **service.set_up,
        token=service.token,
        url=service.url,
        allow_private=True,
        polls=request.param == "polling",
    )
    setup.set_channel(**where, team=ops, chat_id=service.channel)
    TradingRules.objects.update(owner=ops)
    chat = Chat(engine, service)
    chat.link(ONE, member("one", "approver", "ops").user)
    yield chat
    service.close()


@pytest.fixture
def desk(engine, staff):
    return Desk(engine, Actor(staff("integration"), "api"), engine.actor)


@pytest.mark.parametrize("chat", ["slack", "telegram", "polling"], indirect=True)
def test_the_whole_order_chat(chat, desk):
    assert chat.say(ONE, "show pending") == "No pending orders."
    first, second, *rest = [desk.buy(reasoning="<!channel> & " + "😀" * 700) for _ in range(6)]
    assert "6 buys awaiting approval" in chat.say(ONE, "What's pending?")
    assert f"Approved. [{first}]" in chat.say(ONE, f"approve {first}")
    assert "reason: a < b & c" in chat.say(ONE, f"reject {second} a < b & c")
    offer = chat.say(ONE, "approve all")
    assert offer.count("😀") == 2800 and offer.endswith("Reply YES to proceed.")
    assert chat.say(ONE, "yes").count("Approved.") == 4
    assert f"Cancelled [{rest[0]}]" in chat.say(ONE, f"cancel {rest[0]} changed my mind")
    assert "Only a failed" in chat.say(ONE, f"retry {rest[1]}")
    assert "rejected" in chat.say(ONE, "order history")
    assert "I understand" in chat.say(ONE, "hello")
    entry = AuditEntry.objects.get(event="order.approved", subject_id=str(first))
    assert (entry.user.username, entry.channel) == ("one", chat.service.name)
    assert not ReceivedUpdate.objects.filter(data__isnull=False)
    assert not OutgoingMessage.objects.exclude(text="")


@pytest.mark.parametrize("chat", ["slack", "telegram", "polling"], indirect=True)
def test_a_button_approves_an_order_once_and_the_message_says_by_whom(chat, desk, engine):
    order = desk.buy()
    engine.work()
    shown = chat.posted
    assert "Buy $50" in shown["text"] and list(shown["buttons"]) == ["Approve", "Reject"]
    press = chat.service.press(ONE, shown, shown["buttons"]["Approve"])
    for _ in range(2):  # the service's own retry
        chat.send(press)
    assert (desk.fresh(order).status, len(chat.service.notes)) == ("approved", 1)
    assert chat.posted["text"].startswith("Approved by one.") and not chat.posted["buttons"]
    for label in ("Approve", "Reject"):
        assert "Nothing was decided. It was closed before" in chat.press(ONE, label, shown)
    assert desk.fresh(order).status == "approved" and not Alert.objects.filter(incident=None)


@both
def test_a_decision_or_a_timeout_elsewhere_shows_in_the_message(chat, engine):
    run = engine.run(decide=approve())
    engine.resolve(run, "reject")
    assert chat.posted["text"].startswith("Rejected by admin.")
    engine.run(decide=approve())
    engine.later("1d")
    assert chat.posted["text"].startswith("Closed (timed out).")


@both
def test_a_stale_or_forged_press_decides_nothing(chat, engine):
    run = engine.run(decide=approve(show={"Amount": 5}))
    shown, value = chat.posted, chat.posted["buttons"]["Approve"]
    assert "Amount: 5" in shown["text"]
    forged = chat.send(chat.service.press(ONE, shown, value), secret="a-guess")
    assert (forged.status_code, chat.service.notes) == (401, [])
    assert "not one of our buttons" in chat.press(ONE, "x" + value[1:].swapcase())
    assert "not one of our buttons" in chat.press(
        ONE, message=shown | {"chat": chat.service.direct(ONE)}
    )
    assert "details have changed" in chat.press(ONE, value.replace(":approve:", ":cancel:"))

    Incident.objects.update(cause="Pay double?")
    assert "details have changed" in chat.press(ONE, message=shown)
    assert engine.kinds(run) == ["approval"] and "Pay double?" in chat.posted["text"]
    assert chat.press(ONE).startswith("Approved.")


@both
def test_an_unlinked_account_can_do_nothing_and_learns_nothing(chat, desk, engine, staff):
    order, late = desk.buy(), accounts.new_code(staff("approver"))
    engine.later("11m")
    used = accounts.new_code(other := staff("approver", "two"))
    chat.say(TWO, f"/start {used.lower()}")
    for code in (late, used, "A" * 12):
        assert chat.say(STRANGER, f"link {code}") == "That code is wrong or too old."
    handover.offboard(name=other.username, actor=engine.actor)
    for person in (STRANGER, TWO):
        said = [chat.say(person, text) for text in ("show pending", f"approve {order}", "/id")]
        assert len({*said, chat.press(person)}) == 1 and "not linked" in said[0]
    assert desk.fresh(order).status == "pending"


@both
def test_roles_deciders_four_eyes_and_quorums_hold_in_chat(chat, engine, member):
    starter = member("two", "operator", "ops")
    chat.link(TWO, starter.user)
    engine.publish(decide=approve(deciders="ops", quorum=2, four_eyes=True))
    run = engine.start(actor=starter)
    engine.work()
    assert "needs the approver role" in chat.press(TWO)
    member("two", "approver", "ops")
    assert "started this run" in chat.press(TWO)
    chat.link(TWO, member("sal", "approver", "sales").user)
    assert "members of ops" in chat.press(TWO)
    assert "Your approval is recorded" in chat.press(ONE)
    assert "approved this already" in chat.press(ONE)
    assert "Approved so far by one." in chat.posted["text"]
    member("sal", "approver", "ops")
    chat.press(TWO)
    assert engine.status(run) == "succeeded"
    assert chat.posted["text"].startswith("Approved by one, sal.")


@both
@pytest.mark.parametrize(
    "more", [{"form": {"properties": {"sum": {"type": "number"}}}}, {"show": {"A": "😀" * 1500}}]
)
def test_a_form_or_what_does_not_fit_is_decided_in_the_console(chat, engine, more):
    run = engine.run(decide=approve(**more))
    assert "Decide it in the console." in chat.posted["text"] and not chat.posted["buttons"]
    link = f"https://ops.example.com{engine.incident(run).get_absolute_url()}"
    assert link.encode() in chat.service.requests[-1].body


@both
def test_a_rate_limit_delays_messages_and_loses_none(chat, engine):
    chat.service.gap, before = 30, len(chat.service.requests)
    engine.publish(decide=approve(approve="Pay {{ input.n }}?"))
    for number in range(10):
        engine.start(n=number)
    for _ in range(33):
        engine.later("10s")
    texts = chat.service.texts(chat.service.channel)[1:]
    assert sorted(text.split("\n")[2] for text in texts) == [f"Pay {n}?" for n in range(10)]
    assert len(chat.service.requests) - before <= 20


@both
def test_a_message_whose_answer_was_lost_is_sent_again_and_its_copy_decides_once(chat, engine):
    chat.service.faults += [lambda request: chat.service.serve(request) and DROP, (503, {})]
    run = engine.run(decide=approve())
    engine.later("5s")
    engine.later("10s")
    _, lost, kept = map(dict, chat.service.messages[chat.service.channel])
    assert chat.press(ONE, message=lost).startswith("Approved.")
    assert "closed before" in chat.press(ONE, message=kept)
    assert engine.status(run) == "succeeded"
    assert all("Approved by one" in each for each in chat.service.texts(chat.service.channel)[1:])


@both
def test_a_channel_that_is_gone_alerts_its_team(chat, engine):
    chat.service.channel = "gone"
    engine.run(decide=approve())
    alert = Alert.objects.get(incident=None)
    assert alert.team.slug == "ops" and "could not be shown" in alert.title
    assert "not_in_channel" in alert.body or "chat not found" in alert.body
    assert chat.service.token not in alert.body


@both
def test_a_command_that_waited_too_long_is_not_carried_out(chat, desk, engine):
    order = desk.buy()
    chat.service.deliver(chat.service.message(ONE, f"approve {order}"))
    engine.later("11m")
    assert desk.fresh(order).status == "pending"
    assert "minutes late" in chat.service.texts(chat.service.direct(ONE))[-1]


@both
def test_one_update_that_breaks_holds_up_no_other(chat, engine, monkeypatch):
    engine.run(decide=approve())
    monkeypatch.setattr(approvals, "decide", lambda *given: 1 / 0)
    assert "could not be dealt with" in chat.press(ONE)
    assert chat.say(ONE, "orders") == "No pending orders."
    assert "ZeroDivisionError" in Alert.objects.get(incident=None).body


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
def test_slack_is_answered_before_any_work_and_its_own_echo_is_ignored(chat, desk, engine):
    slack, order = chat.service, desk.buy()
    before, event = len(slack.requests), slack.message(ONE, f"approve {order}")
    for headers in ({}, {"X-Slack-Retry-Num": "1", "X-Slack-Retry-Reason": "http_timeout"}):
        assert slack.deliver(event, **headers).status_code == 200
    assert (len(slack.requests), desk.fresh(order).status) == (before, "pending")
    for more in ({"bot_id": "B1"}, {"subtype": "message_changed"}, {"channel_type": "channel"}):
        chat.send(slack.message(ONE, "orders", **more))
    assert len(slack.texts(slack.direct(ONE))) == 2

    challenge = json.dumps({"type": "url_verification", "challenge": "abc"})
    assert slack.deliver(challenge).text == "abc"
    for how in ({"age": 301}, {"X-Slack-Request-Timestamp": "soon"}, {"X-Slack-Signature": "é"}):
        assert slack.deliver(challenge, **how).status_code == 401
    assert {slack.deliver(odd).status_code for odd in ("{}", "payload=[]", "a=b")} == {200}


@pytest.mark.parametrize("chat", ["polling"], indirect=True)
def test_polling_outlasts_an_outage_and_ids_that_jump_back(chat, engine):
    telegram = chat.service
    telegram.faults += [(502, b"Bad Gateway")] * 6
    for _ in range(6):
        engine.later("1m")
    assert "HTTP 502" in Alert.objects.get().body and list(setup.problems())
    engine.later("1m")
    assert not list(setup.problems())
    engine.later("1s")
    chat.send(
        telegram.message(ONE, "/id@ops_bot", chat={"id": -100200, "type": "group"})
        | {"update_id": 0}
    )
    assert chat.posted["text"] == "This chat's id is -100200."
    chat.send(telegram.message(ONE, "orders", forward_origin={"type": "user"}))
    assert len(telegram.texts(str(ONE))) == 1


@both
def test_setting_up_tries_the_token_and_the_channel_first(chat, engine, monkeypatch):
    service, ops = chat.service, Team.objects.get(slug="ops")
    given = {"service": service.name, "actor": engine.actor}
    wrong = {"token": service.token + "x", "url": service.url, "allow_private": True}
    with pytest.raises(Refused, match=r"invalid_auth|Unauthorized") as refusal:
        setup.add_app(**given, **service.set_up, **wrong)
    assert service.token not in refusal.value.detail
    for chat_id in ("#ops", "C0ELSE" if service.name == "slack" else "-5"):
        with pytest.raises(Refused, match=r"Give the|not_in_channel|chat not found"):
            setup.set_channel(**given, team=ops, chat_id=chat_id)

    monkeypatch.setenv("TOKEN", service.token)
    secrets = ("--token-env", "TOKEN", "--signing-secret-env", "TOKEN")
    manage("chat", "add", service.name, *secrets, "--url", service.url, "--allow-private")
    manage("chat", "channel", "ops", service.name, "--remove")
    engine.run(decide=approve())
    assert len(service.texts(service.channel)) == 1
    manage("chat", "channel", "ops", service.name, service.channel)
    engine.work()
    assert chat.posted["buttons"] and answer("chat", "list")[0]["linked"] == ["one"]
    manage("chat", "remove", service.name)
    assert not ChatApp.objects.exists()


def test_the_manifest_names_this_console(db, settings):
    settings.OPSCONSOLE_URL = "https://ops.example.com"
    found = yaml.safe_load(manage("chat", "manifest")[1])["settings"]
    urls = {found[part]["request_url"] for part in ("event_subscriptions", "interactivity")}
    assert urls == {"https://ops.example.com/api/v1/chat/slack/"}

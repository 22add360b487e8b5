from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError
from django.db import connection as database
from django.utils import timezone
from django_q.models import OrmQ, Schedule, Task
from knox.models import AuthToken

from orchestration.core.data import housekeeping
from orchestration.core.inbound import events
from orchestration.core.models import Alert, AuditEntry, Effect, Event, Incident
from orchestration.core.privacy import retention
from orchestration.negotiations.models import Negotiation
from tests.support.commands import answer, manage
from tests.support.definitions import ask, body, child, for_each, post, source, wait_for
from tests.support.partner import DROP
from tests.support.stored import everything, holding
from tests.support.talks import BASE, THEM
from tests.workflows.conversations.test_sessions import BUY
from workflows.builder import services
from workflows.builder.models import Draft
from workflows.models import Run

LONG = {"deadline": "300d"}


@pytest.fixture(autouse=True)
def ten_days(settings):
    settings.OPSCONSOLE_RETENTION_DAYS = 10


def pruned(*options):
    return {name: count for name, count in answer("prune", *options)["pruned"].items() if count}


@pytest.fixture
def says_so(engine, client, api_as):
    def check(thing):
        client.force_login(engine.actor.user)
        api, (kind, key) = api_as(engine.actor.user), thing.subject
        assert "pruned" in client.get(thing.get_absolute_url()).text
        assert api.get(f"/api/v1/{kind}s/{key}/").json()["pruned_at"]
        assert "pruned" in api.get(f"/api/v1/{kind}s/{key}/why/").json()["cause"]
        assert "pruned" in manage("why", kind, key)[1]
        for each in Incident.objects.all():
            assert client.get(each.get_absolute_url()).status_code == 200
        for part in ("history", "strands") * (kind == "run"):
            assert api.get(f"/api/v1/runs/{key}/{part}/").status_code == 200

    return check


def test_a_finished_family_loses_its_data_and_keeps_its_record(engine, partner, says_so):
    partner.script("/pay", (200, {"receipt": "marker-result"}))
    partner.script("/ship", (400, {"error": "marker-refusal"}))
    engine.publish("inner", pay=post("/pay"))
    run = engine.run(
        {"items": ["marker-item"]},
        first=child("inner", {"to": "{{ input.items }}"}, next="each"),
        each=for_each(body(check=ask("{{ item }}?", next="ship"), ship=post("/ship"))),
    )
    engine.resolve(run, "resume")
    engine.resolve(run, "close")
    path, keys = engine.path(run), set(Effect.objects.values_list("key", "state"))
    audited, never_ran = set(AuditEntry.objects.values_list()), engine.why(run).never_ran

    engine.later("9d")
    assert pruned() == {}
    engine.later("2d")
    before = everything()
    assert pruned("--dry-run") == {"runs": 1} and everything() == before
    assert pruned() == {"runs": 1} and holding("marker-") == set()
    assert (engine.status(run), engine.path(run)) == ("failed", path)
    assert engine.why(run).never_ran == never_ran
    assert set(Effect.objects.values_list("key", "state")) == keys
    assert set(AuditEntry.objects.values_list()) > audited and pruned() == {}
    for each in Run.objects.all():
        says_so(each)


def test_zero_keeps_everything(engine, settings):
    engine.run({"a": 1}, only={"end": "succeeded"})
    engine.later("1000d")
    for days in (0, 10**12):
        settings.OPSCONSOLE_RETENTION_DAYS = days
        before = everything()
        assert pruned() == {} and everything() == before
    with pytest.raises(CommandError, match="needs an administrator"):
        manage("prune", "--by", "operator")


@pytest.mark.parametrize("through_a_child", [False, True])
def test_a_later_run_still_gets_a_keyed_writes_result(engine, partner, through_a_child):
    partner.script("/pay", (200, {"receipt": "R-1"}))
    out = {"end": "succeeded", "output": "{{ steps.pay.body.receipt }}"}
    if through_a_child:  # its first run fails after paying, so the child is run again
        partner.script("/ship", (400, {}), (200, {}))
        ship = post("/ship", next="out", on_failure="lost")
        engine.publish("inner", pay=post("/pay", next="ship"), ship=ship, out=out)
        engine.run(call=child("inner", key="order-1", on_failure="lost"))
    else:
        engine.run(pay=post("/pay", key="order-1", next="out"), out=out)
    engine.later("11d")
    assert pruned()["runs"] == 1
    engine.start()
    engine.work()
    assert Run.objects.latest("pk").output == "R-1" and len(partner.sent("/pay")) == 1


def test_a_finished_child_stays_while_its_root_goes_on(engine):
    engine.publish("inner", only={"end": "succeeded", "output": "kept"})
    engine.run(top=LONG, call=child("inner", next="rest"), rest={"wait": "20d", "next": "done"})
    engine.later("15d")
    assert pruned() == {}
    engine.later("6d")
    assert pruned() == {}
    engine.later("11d")
    assert pruned() == {"runs": 1} and not Run.objects.filter(pruned_at=None).exists()


def test_a_childs_open_incident_keeps_its_whole_family(engine, partner):
    partner.script("/pay", DROP)
    engine.publish("inner", pay=post("/pay"))
    run = engine.run({"order": "marker-input"}, call=child("inner"))
    manage("workflow", "cancel", run.pk)
    engine.later("30d")
    assert engine.status(run) == "cancelled" and pruned() == {}
    engine.resolve(run.descendants.get(), "applied")
    assert pruned() == {} and holding("marker-")
    engine.later("11d")
    assert pruned() == {"runs": 1}


def test_an_event_stays_while_a_run_may_yet_wait_for_it(engine):
    for name in ("paid", "other"):
        events.post_event(name=name, data={"n": 1}, actor=engine.actor)
    run = engine.run(top=LONG, rest={"wait": "20d", "next": "hear"}, hear=wait_for("paid"))
    engine.later("15d")
    assert pruned() == {"events": 1}
    engine.later("5d")
    assert engine.status(run) == "succeeded"
    engine.later("11d")
    assert pruned() == {"events": 1, "runs": 1} and not Event.objects.exists()


def test_a_negotiation_is_pruned_and_its_webhooks_still_count_once(talks, says_so):
    negotiation = talks.start(["Rifle"])
    news = {"type": "message", "text": "marker-words"}
    talks.post(news, event_id="once")
    talks.offers("InEscrow", summary="marker-offer")
    manage("negotiation", "close", negotiation.pk)
    talks.wait("11d")
    assert pruned() == {"negotiations": 1}
    assert talks.post(news, event_id="once").status_code == 200
    assert holding("marker-") == set() and holding(THEM) == {"negotiations_contact.steam_id"}
    says_so(negotiation)
    assert talks.load([{"steam_id": THEM}]).started == 0

    talks.offers("Canceled")
    assert talks.incidents() == [("needs_review", "wrote_after_end")] and pruned() == {}


def test_a_negotiation_that_was_handed_over_stays_while_the_next_is_open(talks):
    talks.add_account("base", BASE, ["Knife"], is_base=True)
    first = talks.start(["Knife"])
    talks.says("Hello there", account="base")
    talks.wait("11d")
    assert Negotiation.objects.get(pk=first.pk).is_over and not talks.now().is_over
    assert pruned() == {} and first.messages.exists()


def test_a_conversation_is_pruned_and_can_start_afresh(visitor, engine, says_so):
    visitor.says(BUY, "VIP", "2", "marker@example.com", "yes")
    visitor.says("Can I talk to a real person?", key="v2")
    engine.later("11d")
    assert pruned().keys() == {"conversations", "runs", "events"} and holding("marker") == set()
    assert holding("real person?") >= {"conversations_message.text"}
    says_so(visitor.conversation)
    assert visitor.says(BUY) and visitor.conversation.pruned_at is None


def test_a_plan_goes_with_its_run_and_its_workflow(asker, says_so):
    plan = asker.ask("What is 987654 + 1?")
    assert "workflows_version.source" in holding("987654 + 1")
    asker.engine.later("11d")
    assert pruned() == {"plans": 1} and holding("987654 + 1", "987,655") == set()
    says_so(plan)
    says_so(plan.run)


def test_what_has_expired_or_closed_goes(engine, api, console, api_as):
    engine.publish(tell={"call": "notify", "with": {"message": "Hello"}, "next": "done"})
    api.post("/api/v1/runs/", {"workflow": "flow"}, headers={"Idempotency-Key": "k"})
    engine.work()
    kept, closed = (
        services.start_draft(source=source(a=ask()), summary="New", actor=engine.actor)
        for _ in "ab"
    )
    services.discard(closed.pk, seen=1, actor=engine.actor)
    Task.objects.create(id="old", started=timezone.now(), stopped=timezone.now())
    engine.later("91d")
    api_as(engine.actor.user)
    Session.objects.create(session_key="new", expire_date=timezone.now() + timedelta(days=1))

    kinds = ("alerts", "api_replays", "sessions", "tokens", "background_tasks", "runs", "drafts")
    assert pruned() == dict.fromkeys(kinds, 1)
    assert Draft.objects.get() == kept and AuthToken.objects.count() == Session.objects.count() == 1


def test_a_backlog_is_taken_in_turns(engine, monkeypatch):
    for _ in range(2):  # a whole batch that must stay, for its escalations
        engine.run(top={"deadline": "1m"}, check=ask())
    engine.later("1m")
    engine.publish(only={"end": "succeeded"})
    for _ in range(5):
        engine.start()
    engine.work()
    engine.later("11d")
    monkeypatch.setattr(retention, "BATCH", 2)
    monkeypatch.setattr(housekeeping, "TURN_SECONDS", 0)
    assert housekeeping.prune_on_schedule()["runs"] == 2
    assert OrmQ.objects.get().func() == Schedule.objects.get().func == housekeeping.TASK
    assert pruned() == {"runs": 3}
    assert not any(housekeeping.prune_on_schedule().values()) and OrmQ.objects.count() == 1


def test_a_failure_on_schedule_is_an_alert(engine, monkeypatch):
    monkeypatch.setattr(retention, "cutoff", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        housekeeping.prune_on_schedule()
    assert Alert.objects.get().title == "Old data could not be pruned"


@pytest.mark.parametrize("name", ["runs", "negotiations", "conversations", "plans", "drafts"])
def test_what_is_due_is_found_on_an_index_that_leaves_out_the_pruned(db, name):
    if database.vendor == "postgresql":  # which would rather read an empty table whole
        database.cursor().execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off")
    rule = retention.RULES[name]
    plan = rule.old(timezone.now()).order_by(rule.order, "pk")[: retention.BATCH].explain()
    assert f"{name[:-1]}_prunable" in plan

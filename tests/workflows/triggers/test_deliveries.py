"""What becomes of a signed delivery, and how a person sees and mends that."""

import pytest

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden, Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import Event, User
from orchestration.core.privacy import retention
from tests.support.commands import answer, manage
from tests.support.definitions import source, wait_for
from tests.support.webhooks import SECRET, from_shopify, from_stripe
from workflows import services
from workflows.triggers import deliveries

NEEDS_ORDER = {"input": {"required": ["order"]}}
NEW_SECRET = "whsec_bmV3LXNlY3JldA=="


def test_an_ignored_delivery_does_not_use_up_its_id(hook):
    hook = hook(scheme="shopify", when="input.status = 'paid'")
    answers = [hook.send({"status": each}, from_shopify) for each in ("pending", "paid")]
    assert [each.status_code for each in answers] == [200, 200]
    assert (hook.outcomes(), hook.inputs()) == (["ignored", "started"], [{"status": "paid"}])


def test_an_id_of_ones_own_overrides_the_senders(hook):
    hook = hook(id="{{ input.order }}")
    for order in (7, 7, "x" * 300, None):
        hook.send({"order": order})
    assert hook.outcomes() == ["started", "repeat", "started", "kept"]


def test_an_event_is_posted_once_in_place_of_a_run(hook, engine):
    hook = hook(scheme="stripe", event={"name": "paid", "key": "{{ input.invoice }}"})
    engine.publish("dunning", hear=wait_for(key="in_1"))
    run, data = engine.start("dunning"), {"id": "evt_1", "invoice": "in_1"}
    for each in (data, data, {"id": "evt_2", "invoice": " "}):
        assert hook.send(each, from_stripe).status_code == 200
    engine.work()
    assert (engine.status(run), Event.objects.get().data) == ("succeeded", data)
    assert hook.outcomes() == ["posted", "repeat", "kept"]


def test_only_someone_who_may_post_events_can_publish_such_a_webhook(engine, staff):
    top = {"triggers": [{"webhook": "in", "event": {"name": "paid"}}]}
    with pytest.raises(Forbidden, match="operator role"):
        services.publish(
            source=source(top=top, out={"end": "succeeded"}), actor=Actor(staff("author"), "api")
        )


def test_unusable_deliveries_share_one_incident_and_are_replayed_from_it(hook, engine):
    hook = hook(NEEDS_ORDER, when="input.n > 0")
    for id, data in [("a", {"n": 1}), ("a", {"n": 1}), ("b", {"n": 2}), ("c", {"n": "3"})]:
        assert hook.send(data, id=id).status_code == 422
    incident = engine.incident(hook.trigger)
    assert "input.order is missing" in incident.cause
    assert incident.evidence["facts"]["Deliveries kept"] == "3"
    with pytest.raises(Refused, match="No kept delivery can be used yet"):
        engine.resolve(hook.trigger, "replay")

    hook.publish(when="input.n > 0")
    engine.resolve(hook.trigger, "replay")
    assert hook.send({"n": 1}, id="a").status_code == 201
    assert hook.inputs() == [{"n": 1}, {"n": 2}]
    assert "write number(input.n)" in engine.incident(hook.trigger).cause
    engine.resolve(hook.trigger, "dismiss")
    assert hook.outcomes() == ["started", "repeat", "started", "dismissed", "repeat"]
    assert not incidents.all_open().exists()


def test_the_incident_closes_when_the_sender_mends_its_delivery(hook):
    hook = hook(NEEDS_ORDER)
    assert [hook.send(data, id="a").status_code for data in ({}, {"order": 1})] == [422, 201]
    assert (hook.outcomes(), incidents.all_open().exists()) == (["repeat", "started"], False)


def test_switching_off_and_on_does_not_lose_sight_of_kept_deliveries(hook, engine):
    hook = hook(NEEDS_ORDER)
    hook.send({})
    manage("trigger", "off", "in")
    assert (hook.send({}).json()["code"], engine.kinds(hook.trigger)) == ("switched_off", [])
    manage("trigger", "on", "in")
    assert engine.kinds(hook.trigger) == ["blocked"]


def test_a_version_cannot_drop_a_webhook_that_has_kept_deliveries(hook, engine):
    hook = hook(NEEDS_ORDER)
    hook.send({})
    with pytest.raises(Refused, match="Replay or dismiss"):
        engine.publish(out={"end": "succeeded"})
    engine.resolve(hook.trigger, "dismiss")
    assert engine.publish(out={"end": "succeeded"}).changed


def test_what_came_while_its_publisher_was_gone_can_be_replayed(hook, engine):
    hook = hook(scheme="shopify")
    User.objects.filter(username="admin").update(is_active=False)
    assert hook.send({"n": 1}, from_shopify).status_code == 200
    User.objects.filter(username="admin").update(is_active=True)
    engine.resolve(hook.trigger, "replay")
    assert hook.inputs() == [{"n": 1}]


def test_storage_is_bounded_and_holds_nothing_from_a_stranger(hook, monkeypatch):
    monkeypatch.setattr(deliveries, "MOST_LOGGED", 3)
    monkeypatch.setattr(deliveries, "MOST_KEPT", 1)
    hook = hook(NEEDS_ORDER, scheme="shopify")
    assert [hook.send({}, from_shopify, id=id).status_code for id in "ab"] == [200, 409]
    for body in [b"junk"] * 4 + [b"x" * 2**21]:
        hook.post(body, {"X-Junk": "junk"})
    assert hook.outcomes() == ["kept", "refused", "refused", "refused"]
    refused = hook.trigger.deliveries.filter(outcome="refused").order_by("pk")
    assert "junk" not in str(list(refused.values()))
    assert "limit of 1 MB" in refused.last().detail


def test_retention_spares_only_the_kept(hook, engine, settings):
    settings.OPSCONSOLE_RETENTION_DAYS = 1
    hook = hook(NEEDS_ORDER)
    hook.send({"order": 1})
    hook.send({})
    engine.clock.shift(2 * 86400)
    retention.prune(actor=engine.actor)
    assert hook.outcomes() == ["kept"]


def test_deliveries_are_listed_at_every_door(hook, api, console):
    hook = hook(NEEDS_ORDER)
    hook.send({"note": "<b>bold</b>"})
    hook.send({"order": 1})
    started, kept = api.get(f"/api/v1/triggers/{hook.trigger.pk}/deliveries/").json()["results"]
    assert (started["outcome"], started["body"], kept["body"]) == (
        "started",
        None,
        {"note": "<b>bold</b>"},
    )
    assert answer("trigger", "show", "in") == [started, kept]
    page = console.get(f"/admin/workflows/workflow/triggers/{hook.trigger.pk}/deliveries/").text
    assert f"Run {started['run']}" in page and "&lt;b&gt;bold" in page


def test_both_secrets_work_while_the_old_one_is_kept(hook, api, engine):
    hook = hook()
    for _ in range(2):
        made = api.post(
            f"/api/v1/triggers/{hook.trigger.pk}/secret/", {"secret": NEW_SECRET, "keep_old": "24h"}
        )
    assert made.json()["webhook_secret"] is None

    def statuses():
        return [hook.send({}, secret=each).status_code for each in (SECRET, NEW_SECRET)]

    assert statuses() == [201, 201]
    engine.later("25h")
    assert statuses() == [401, 201]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"secret": "whsec_a"}, "base64"),
        ({"secret": "a\nb"}, "one line"),
        ({"keep_old": "soon"}, "not a duration"),
        ({"keep_old": "31d"}, "at most 30d"),
    ],
)
def test_a_wrong_secret_changes_nothing(hook, api, given, words):
    hook = hook()
    assert words in api.post(f"/api/v1/triggers/{hook.trigger.pk}/secret/", given).json()["detail"]
    assert hook.send({}).status_code == 201


def test_the_senders_secret_is_given_by_variable_or_in_the_console(hook, console, monkeypatch):
    hook = hook(scheme="shopify")
    monkeypatch.setenv("THEIRS", "first")
    assert "first" not in manage("trigger", "secret", "in", "--secret-env", "THEIRS")[1]
    assert hook.send({}, from_shopify, secret="first").status_code == 200
    url = f"/admin/workflows/workflow/triggers/{hook.trigger.pk}/secret/"
    assert "required" in console.post(url).text
    assert "second" not in console.post(url, {"secret": " second "}, follow=True).text.replace(
        "seconds", ""
    )
    assert hook.send({}, from_shopify, secret="second").status_code == 200

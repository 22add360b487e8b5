"""Real negotiations and chats with marked words, and then a search of every column for them."""

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError

from orchestration.core import erased_keys
from orchestration.core.crypto import encryption
from orchestration.core.errors import Refused
from orchestration.core.inbound import events
from orchestration.core.inbox import incidents
from orchestration.core.inbox import services as inbox_services
from orchestration.core.models import AuditEntry, Effect, HashKey, Heartbeat, Incident, OwedErasure
from orchestration.negotiations import services
from orchestration.negotiations.models import Contact, Negotiation
from tests.support.commands import answer, manage
from tests.support.definitions import ask, body, child, for_each, post, wait_for
from tests.support.partner import DROP
from tests.support.stored import everything, holding
from tests.support.talks import OTHER, THEM, advice
from tests.workflows.conversations.test_sessions import AGENDA, BUY, enquiries
from workflows.conversations import routers
from workflows.conversations.models import Message

EMAIL = "marker.mail@example.com"


def erase(*whom):
    return answer("contact", "erase", *whom, "--confirm")


def opens(console, api, *things):
    for thing in things:
        kind, key = thing.subject
        assert console.get(thing.get_absolute_url()).status_code == 200
        assert api.get(f"/api/v1/{kind}s/{key}/").json()["pruned_at"]
        assert "erased" in api.get(f"/api/v1/{kind}s/{key}/why/").json()["cause"]
    for incident in Incident.objects.all():
        assert console.get(incident.get_absolute_url()).status_code == 200


def test_a_contact_is_erased_from_every_column(talks, engine, partner, api, console, alerts_sent):
    talks.use_model(advice("reply", "Hello marker-draft"), advice("wait"))
    talks.steam.prices["marker-item"] = "$30.00"
    talks.steam.script("/messages", (400, {"error": "marker-refusal"}), talks.steam.serve)
    talks.steam.holdings[THEM] = ["marker-item"]
    given = {"account": "front", "contact": THEM, "name": "Marker-Name"}
    started = api.post("/api/v1/negotiations/", given, headers={"Idempotency-Key": f"go-{THEM}"})
    assert started.status_code == 201
    talks.wait("2m")
    inbox_services.comment(
        incident_id=talks.incident().pk, text="marker-comment", actor=engine.actor
    )
    talks.resolve("retry")
    talks.wait("2m")
    talks.post({"type": "message", "text": "I live at marker-street"}, event_id=f"m-{THEM}")
    talks.offers("Active", summary="marker-offer")
    talks.wait("5m")
    negotiation = talks.now()

    talks.start(["Rifle"], contact=OTHER, name="Bystander")
    talks.says(f"My friend is {THEM}, bystander-words", contact=OTHER)
    Contact.objects.filter(steam_id=OTHER).update(referrer=THEM)

    partner.script("/gift", (200, {"address": "marker-result"}))
    engine.publish("inner", gift=post("/gift", key="gift-{{ input.to }}"))
    run = engine.run(
        {"who": THEM, "note": "marker-input"},
        first=child("inner", {"to": "marker-key"}, next="tell"),
        tell={"call": "notify", "with": {"message": "{{ input.note }}"}, "next": "hear"},
        hear=wait_for(key="{{ input.who }}", next="check"),
        check=ask("Is {{ input.note }} right?"),
    )
    for data in ("marker-consumed", "marker-unconsumed"):
        events.post_event(name="paid", key=THEM, data=data, actor=engine.actor)
    engine.work()
    api.post(
        f"/api/v1/incidents/{engine.incident(run).pk}/claim/", headers={"Idempotency-Key": "claim"}
    )

    tables = {column.partition(".")[0] for column in holding("marker-", THEM)}
    assert tables >= {
        *(f"negotiations_{name}" for name in ["contact", "message", "inventory", "offer", "task"]),
        *(
            f"core_{name}"
            for name in ["effect", "attempt", "event", "eventkey", "incident", "comment"]
        ),
        *("core_alert", "core_storedanswer", "core_delivery"),
        *("workflows_run", "workflows_strand", "workflows_historyentry"),
    }
    before = everything()
    assert "Add --confirm" in manage("contact", "erase", THEM)[1] and everything() == before

    audited, sent = list(AuditEntry.objects.values()), len(talks.sent())
    assert erase(THEM)["kept"] == {}
    talks.wait("2d")
    # A price is the market's, and the workflow's own text names its child's input.
    assert holding("marker-", THEM) == {"negotiations_price.name", "workflows_version.source"}
    assert list(AuditEntry.objects.order_by("pk").values()[: len(audited)]) == sorted(
        audited, key=lambda entry: entry["id"]
    )
    assert engine.status(run) == "cancelled" and len(talks.sent()) == sent
    assert Negotiation.objects.get(pk=negotiation.pk).outcome == "opted_out"
    assert holding("bystander-words") and talks.now(OTHER).contact.name == "Bystander"
    opens(console, api, negotiation, run)


def test_the_opt_out_outlasts_erasure_and_a_change_of_keys(talks, settings, api):
    talks.start(["Rifle"])
    erase(THEM)
    old, new = settings.OPSCONSOLE_ENCRYPTION_KEYS, Fernet.generate_key().decode()
    settings.OPSCONSOLE_ENCRYPTION_KEYS = [new, *old]
    assert talks.says("marker-again")["result"] == talks.says("stop")["result"] == "ignored"
    encryption.reseal(settings.OPSCONSOLE_ENCRYPTION_KEYS)
    settings.OPSCONSOLE_ENCRYPTION_KEYS = [new]

    loaded = talks.load([{"steam_id": THEM, "name": "marker-name", "referrer": "marker-site"}])
    assert [row.detail for row in loaded.skipped] == ["They have opted out."]
    given = {"account": "front", "contact": THEM, "name": "marker-name"}
    refused = api.post("/api/v1/negotiations/", given, headers={"Idempotency-Key": "again"})
    assert (refused.status_code, refused.json()["code"]) == (409, "opted_out")
    assert holding("marker-", THEM) == set() and "erased before" in erase(THEM)["work"][0]


def test_someone_unknown_is_opted_out_too(talks):
    erase(f"https://steamcommunity.com/profiles/{THEM}")
    with pytest.raises(Refused, match="asked us to stop"):
        services.start_negotiation(account="front", contact=THEM, actor=talks.actor)
    assert holding(THEM) == set()


def test_a_message_in_doubt_is_settled_first(talks):
    talks.steam.script("/messages", talks.steam.deliver_then(DROP))
    talks.start(["Rifle"], wait="70s")
    with pytest.raises(CommandError, match="Not all is erased"):
        erase(THEM)
    assert talks.now().outcome == "opted_out"
    talks.wait("2m")
    erase(THEM)
    assert holding(THEM) == set() and len(talks.sent()) == 1


def test_what_staff_wrote_in_the_audit_log_is_reported(talks):
    negotiation = talks.start(["Rifle"], name="Marker Name")
    services.act("close", negotiation_id=negotiation.pk, actor=talks.actor, reason="marker name")
    entry = AuditEntry.objects.get(reason="marker name")
    assert erase(THEM)["kept"] == {"audit entries": [entry.pk]}
    assert holding("marker name") == {"core_auditentry.reason"}


@pytest.mark.slow
@pytest.mark.parametrize("whom", [("--visitor", "v1"), ("--detail", EMAIL.upper())], ids=str)
def test_a_visitor_is_erased_from_every_column(visitor, engine, partner, api, console, whom):
    visitor.says(BUY, "VIP", "2", "bystander@example.com", key="v2")
    partner.script("/enquiries", (201, {"filed": "marker-result"}))
    visitor.says(BUY, "VIP", "2", page="/marker-page")
    visitor.says(EMAIL, headers={"Idempotency-Key": "mail"})
    visitor.says("yes", "marker-blorp fnord wibble", AGENDA, "security marker-interest")
    doubted = Message.objects.get(text__startswith="marker-blorp")
    routers.teach(name="event", message_id=doubted.pk, label="uncertain", actor=engine.actor)
    visitor.says("Can I talk to a real person? marker-plea")
    assert len(enquiries(partner)) == 1 and holding("marker") >= {
        *("conversations_message.text", "conversations_router.definition", "core_event.data"),
        *("core_effect.result", "core_storedanswer.body", "workflows_strand.vars"),
    }

    erase(*whom)
    engine.work()
    assert holding("marker") == set() and not visitor.conversation.messages.exists()
    assert not incidents.all_open().exists()
    opens(console, api, visitor.conversation, visitor.conversation.flow_runs.first().run)
    replayed = visitor.post(EMAIL, headers={"Idempotency-Key": "mail"})
    assert replayed.status_code == 410 and holding("marker") == set()
    visitor.says("yes", key="v2")
    assert enquiries(partner)[1]["email"] == "bystander@example.com"


def test_an_erased_write_is_still_never_made_twice(engine, partner):
    engine.run({"email": EMAIL}, pay=post("/pay", key="bonus-{{ input.email }}"))
    for _ in range(2):
        erase("--detail", EMAIL)
        assert holding(EMAIL) == set()
        again = engine.start(email=EMAIL)
        engine.work()
        assert engine.incident(again).code == "key_conflict" and len(partner.requests) == 1
    engine.start(email="other@example.com")
    engine.work()
    assert len(partner.requests) == 2


def test_a_run_for_many_people_is_left_to_finish(engine, partner):
    pay = post("/pay", {"to": "{{ item }}"}, key="{{ item }}")
    people = {"items": [EMAIL, "other@example.com"]}
    run = engine.run(people, each=for_each(body(pay=pay), next="rest"), rest=ask())
    events.post_event(name="paid", key=EMAIL, actor=engine.actor)
    with pytest.raises(CommandError, match="Not all is erased"):
        erase("--detail", EMAIL)
    assert engine.status(run) == "blocked" and Effect.objects.filter(key=EMAIL).exists()
    assert events.is_waiting("paid", EMAIL)
    engine.resolve(run, "resume")
    erase("--detail", EMAIL)
    assert holding(EMAIL) == set() and Effect.objects.get(key="other@example.com").result


def test_a_write_of_unknown_outcome_stays_with_its_person(engine, partner):
    partner.script("/pay", DROP)
    run = engine.run({"email": EMAIL}, pay=post("/pay"))
    with pytest.raises(CommandError, match="Not all is erased"):
        erase("--detail", EMAIL)
    assert engine.kinds(run) == ["unknown_outcome"] and "workflows_run.input" in holding(EMAIL)
    engine.resolve(run, "applied")
    erase("--detail", EMAIL)
    assert holding(EMAIL) == set()


def test_a_plan_that_listed_them_is_erased(asker, talks, console, api):
    talks.start(["Rifle"], name="Marker-Name")
    plan = asker.ask("List the negotiations")
    assert "Marker-Name" in plan.answer
    erase(THEM)
    assert holding("marker-", THEM) == set()
    opens(console, api, plan, plan.run)


@pytest.mark.parametrize(
    ("whom", "cause"),
    [
        ([], "Name a contact"),
        (["12345"], "not a Steam ID"),
        (["76561198000000901"], "our own accounts"),
        (["--visitor", "nobody"], "no conversation nobody"),
        (["--detail", "ann"], "6 to 300 characters"),
        ([THEM, "--by", "operator"], "needs an administrator"),
    ],
)
def test_a_refused_erasure_changes_nothing(talks, whom, cause):
    before = everything()
    with pytest.raises(CommandError, match=cause):
        erase(*whom)
    assert everything() == before


def test_a_longer_address_is_listed_and_left(engine):
    runs = [engine.run({"email": f"{start}{EMAIL}"}, check=ask()) for start in ("", "mary_", "jo-")]
    assert f"--detail:\n  jo-{EMAIL}" in manage("contact", "erase", "--detail", EMAIL)[1]
    assert erase("--detail", EMAIL)["lookalikes"] == [f"jo-{EMAIL}", f"mary_{EMAIL}"]
    assert [engine.status(run) for run in runs] == ["cancelled", "blocked", "blocked"]


def test_a_request_whose_key_was_erased_is_not_carried_out_again(engine, api, partner):
    engine.publish("bonus", pay=post("/pay"))
    request = {"workflow": "bonus", "input": {"email": EMAIL}}
    for status in (201, 410, 410):
        sent = api.post("/api/v1/runs/", request, headers={"Idempotency-Key": f"bonus:{EMAIL}"})
        assert sent.status_code == status
        engine.work()
        erase("--detail", EMAIL)
    assert len(partner.requests) == 1 and holding(EMAIL) == set()


def test_a_webhook_whose_id_was_erased_is_not_taken_again(talks):
    talks.start(["Rifle"], contact=OTHER)
    for _ in range(2):
        talks.post(
            {"type": "message", "text": "once-only", "contact": OTHER}, event_id=f"m:{EMAIL}"
        )
        erase("--detail", EMAIL)
    assert talks.now(OTHER).messages.filter(text="once-only").count() == 1
    assert holding(EMAIL) == set()


def test_a_repeat_finds_work_whose_lead_is_gone(engine):
    theirs = engine.run({"email": EMAIL}, only={"end": "succeeded"})
    listed = {"rows": [{"url": theirs.get_absolute_url(), "about": "marker-listed"}]}
    report = engine.run(listed, check=ask())
    for _ in range(2):
        with pytest.raises(CommandError, match="Not all is erased"):
            erase("--detail", EMAIL)
    assert holding(EMAIL) == set() and erase("--detail", "other@example.com")["work"] == []
    engine.resolve(report, "resume")
    erase("--detail", EMAIL.upper())
    assert holding("marker-") == set() and not OwedErasure.objects.exists()


def test_a_conversation_stays_until_its_write_is_settled(visitor, engine, partner):
    partner.script("/enquiries", DROP)
    visitor.says(BUY, "VIP", "2", "elsewhere@example.com", "yes", "Call me on +44 7700 900123")
    Effect.objects.update(state="unknown")
    with pytest.raises(CommandError, match="Not all is erased"):
        erase("--detail", "+44 7700 900123")
    assert visitor.conversation.messages.exists()


def test_a_contacts_name_is_found_as_a_detail(talks):
    talks.start(["Rifle"], name="Marker Name")
    erase("--detail", "Marker Name")
    assert holding("Marker Name") == set()


def test_a_queued_message_that_names_them_is_waited_for(talks):
    negotiation = talks.start(["Rifle"], contact=OTHER)
    negotiation.messages.update(text=f"Ask {EMAIL}", status="queued")
    with pytest.raises(CommandError, match="Not all is erased"):
        erase("--detail", EMAIL)
    negotiation.messages.update(status="sent")
    erase("--detail", EMAIL)
    assert holding(EMAIL) == set()


def test_work_goes_on_once_a_lost_hash_key_is_discarded(engine, partner, settings):
    engine.run({"email": EMAIL}, pay=post("/pay", key="{{ input.email }}"))
    erase("--detail", EMAIL)
    with pytest.raises(CommandError, match="open every hash key"):
        manage("keys", "discard", "--confirm")
    HashKey.objects.update(sealed_key=Fernet(Fernet.generate_key()).encrypt(b"lost").decode())
    Heartbeat.objects.all().delete()
    with pytest.raises(Refused, match="keys discard"):
        erased_keys.erased_effects(Effect.objects.all())
    assert "Add --confirm" in manage("keys", "discard")[1] and HashKey.objects.exists()

    assert "effect keys" in answer("keys", "discard", "--confirm")["purposes"]
    run = engine.start(email="other@example.com")
    engine.work()
    assert engine.status(run) == "succeeded"
    assert AuditEntry.objects.filter(event="keys.discarded", before="effect keys").exists()


def test_an_identifier_with_accents_is_found_in_json(engine):
    engine.run({"who": "Zoë Märker", "note": "marker-input"}, only={"end": "succeeded"})
    erase("--detail", "zoë märker")
    assert holding("marker-") == set()

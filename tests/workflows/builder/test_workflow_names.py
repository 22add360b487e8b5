"""Publishing a workflow under another name: as a rename, or as a copy."""

import json
import threading

import pytest
from django.core.management import CommandError
from django.db import connection, connections, transaction

from orchestration.core.errors import Refused
from orchestration.core.models import AuditEntry
from orchestration.core.outbound import pauses
from orchestration.core.queue import leases
from orchestration.core.worker import turns
from tests.support.commands import answer, manage
from tests.support.definitions import child, get, post, source
from tests.support.webhooks import Hook
from tests.workflows.builder.conftest import Editor
from workflows import selectors, services
from workflows.builder import services as builder_services
from workflows.conversations import routers
from workflows.conversations.spec import RouterSpec
from workflows.models import Firing, Run, Trigger, Version, Workflow
from workflows.triggers import hooks
from workflows.triggers import services as trigger_services

HOURLY, NIGHTLY = {"cron": "@hourly"}, {"cron": "30 2 * * *"}
PAY = post("/pay", idempotent=True, on_failure="lost")


def text(name, *triggers):
    return source(name, top={"triggers": list(triggers or [HOURLY])}, pay=PAY)


@pytest.fixture
def payroll(engine):
    return services.publish(source=text("payroll", HOURLY, NIGHTLY), actor=engine.actor).version


@pytest.fixture
def naming(engine, console):
    """Opens the publishing page of a new draft of a workflow, with another name typed in."""

    def start(old, new):
        base = selectors.find_version(old)
        draft = builder_services.start_draft(
            source=base.source, summary="", actor=engine.actor, base=base
        )
        return Editor(console, draft).open("settings").fill("Name", new).save().open("publish")

    return start


def started():
    return list(Run.objects.order_by("pk").values_list("version__workflow__name", flat=True))


def test_nothing_is_published_until_the_author_has_chosen(engine, payroll, naming):
    editor = naming("payroll", "wages")
    assert "Say whether" in editor.save().response.text
    engine.later("1h")
    assert (selectors.names(), started()) == (["payroll"], ["payroll"])


def test_the_page_says_what_will_run(engine, payroll, naming):
    manage("trigger", "off", Trigger.objects.last().pk)
    engine.publish("month-end", a=child("payroll"))
    engine.publish("unrelated", a=get("/payroll"))
    engine.start("payroll")
    rename, copy = (
        " ".join(each.lines) for each in naming("payroll", "wages").response.context["choices"]
    )
    for words in (
        "(UTC)` stays on",
        "30 2 * * * (UTC)` stays off",
        "`month-end`",
        "1 unfinished run",
    ):
        assert words in rename
    assert "unrelated" not in rename and "starts switched off" in copy


def test_a_rename_keeps_each_schedule_with_its_switch_and_history(engine, payroll, naming):
    hourly, nightly = Trigger.objects.all()
    manage("trigger", "off", nightly.pk)
    engine.later("1h")
    naming("payroll", "wages").save(intent="rename")
    engine.later("1h")
    assert (selectors.names(), started()) == (["wages"], ["wages"] * 2)
    assert [run.version.number for run in Run.objects.order_by("pk")] == [1, 2]
    engine.later("1d")
    assert (list(Trigger.objects.all()), nightly.firings.count()) == ([hourly, nightly], 0)
    entry = AuditEntry.objects.get(event="workflow.renamed")
    assert (entry.before, entry.after) == ("payroll", "wages")


@pytest.mark.parametrize("schedule", [HOURLY, {"cron": "30 * * * *"}], ids=["kept", "edited"])
def test_an_instant_that_a_worker_holds_fires_once(engine, payroll, clock, schedule):
    clock.shift(3600)
    (job,) = leases.claim("orchestration", 1)
    services.publish(source=text("wages", schedule), rename_from="payroll", actor=engine.actor)
    turns.take_alone(turns.Turn(job))
    engine.work()
    assert (started(), Firing.objects.get().status) == (["wages"], "fired")


def test_a_webhook_keeps_its_secret_and_its_deliveries(engine, client, naming):
    hook = Hook(engine, client).publish({"input": {"required": ["id"]}})
    first = hook.send({"id": 1}, id="one").json()
    hook.send({"ref": 2}, id="two")
    editor = naming("flow", "orders")
    rename, copy = editor.response.context["choices"]
    assert "1 kept delivery" in " ".join(rename.lines) and "belongs to" in copy.obstacle
    assert "belongs to" in editor.save(intent="copy").response.text
    editor.save(intent="rename")
    assert hook.send({"id": 1}, id="one").json() == first
    engine.publish("orders", top={"triggers": [{"webhook": "in"}]}, out={"end": "succeeded"})
    hooks.replay(trigger_services.find_trigger("in"), engine.actor)
    assert (hook.inputs(), started()) == ([{"id": 1}, {"ref": 2}], ["orders"] * 2)


def test_what_uses_the_old_name_reaches_the_renamed_workflow(engine, payroll, naming, api):
    engine.publish("month-end", nap={"wait": "1m", "next": "a"}, a=child("payroll"))
    caller = engine.start("month-end")
    naming("payroll", "wages").save(intent="rename")
    engine.settle()
    assert engine.status(caller) == "succeeded"
    assert api.post("/api/v1/runs/", {"workflow": "payroll"}, format="json").status_code == 201
    assert api.get("/api/v1/workflows/payroll/").json()["name"] == "wages"
    assert len(api.get("/api/v1/runs/?workflow=payroll").json()["results"]) == 2
    (finding,) = engine.publish("month-end", a=child("payroll", on_failure="lost")).report.findings
    assert (finding.severity, finding.code) == ("warning", "renamed-workflow")


def test_a_router_follows_its_renamed_workflow(engine, payroll, naming, console):
    flow = {"description": "asks for pay", "workflow": "payroll", "examples": ["Pay me"]}
    spec = RouterSpec.model_validate({"name": "desk", "owner": "ops", "flows": {"pay": flow}})
    router = routers.publish(spec=spec, actor=engine.actor)
    editor = naming("payroll", "wages")
    assert "The router `desk`" in " ".join(editor.response.context["choices"][0].lines)
    editor.save(intent="rename")
    assert '<option value="wages" selected>' in console.get(router.get_absolute_url()).text


def test_a_pause_is_never_lost(engine, payroll, naming, partner):
    earlier = engine.start("payroll")
    pauses.pause(scope="workflow:payroll", actor=engine.actor)
    editor = naming("payroll", "wages")
    assert "is paused" in editor.save(intent="rename").response.text
    pauses.resume(scope="workflow:payroll", actor=engine.actor)
    editor.save(intent="rename")
    pauses.pause(scope="workflow:wages", actor=engine.actor)
    engine.work()
    assert not partner.requests and engine.status(earlier) != "succeeded"


def test_a_copy_starts_with_its_schedules_off(engine, payroll, naming):
    naming("payroll", "bonus").save(intent="copy")
    engine.later("1h")
    assert (selectors.names(), started()) == (["bonus", "payroll"], ["payroll"])


@pytest.mark.parametrize("again", ["rename", "copy"])
def test_a_resend_changes_nothing(engine, payroll, naming, again):
    naming("payroll", "wages").save(intent="rename").save(intent=again)
    assert (selectors.names(), Version.objects.count()) == (["wages"], 2)


@pytest.mark.parametrize(
    ("name", "intent"),
    [("payroll", ""), ("payroll", "rename"), ("payroll", "copy"), ("pay", "rename"), ("wages", "")],
)
def test_a_tab_from_before_the_rename_publishes_nothing(engine, payroll, naming, name, intent):
    stale = naming("payroll", name)
    services.publish(source=text("wages", HOURLY) + "\n", rename_from="payroll", actor=engine.actor)
    assert stale.save(intent=intent).response.status_code == 200
    engine.later("1h")
    assert (started(), Version.objects.count()) == (["wages"], 2)


@pytest.mark.django_db(transaction=True)
def test_the_old_file_is_refused_even_if_it_waited_for_the_rename(engine, payroll):
    locked, answered = threading.Event(), threading.Event()
    blocked = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"

    def rename():
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                services.publish(source=text("wages"), rename_from="payroll", actor=engine.actor)
                locked.set()
                # SQLite has one write lock, and no way to see who waits for it.
                while connection.vendor == "postgresql" and not answered.wait(0.01):
                    if cursor.execute(blocked).fetchone():
                        break
        finally:
            connections.close_all()

    other = threading.Thread(target=rename)
    other.start()
    try:
        assert locked.wait(30)
        with pytest.raises(Refused, match="renamed to wages"):
            services.publish(source=text("payroll"), actor=engine.actor)
    finally:
        answered.set()
        other.join()
    assert (selectors.names(), trigger_services.current().count()) == (["wages"], 1)


def test_a_rename_can_be_taken_back_but_cannot_take_a_name_in_use(engine, payroll, naming):
    engine.publish("other", a=get("/"))
    assert "exists" in naming("payroll", "other").save(intent="rename").response.text
    naming("payroll", "wages").save(intent="rename")
    with pytest.raises(Refused, match="renamed to wages"):
        services.publish(source=text("payroll"), rename_from="other", actor=engine.actor)
    naming("wages", "payroll").save(intent="rename")
    assert str(selectors.find_version("wages")) == "payroll v3"


def test_going_back_to_an_old_version_keeps_the_new_name(engine, payroll, naming):
    naming("payroll", "wages").save(intent="rename")
    assert builder_services.edit_workflow(version=payroll, actor=engine.actor).name == "wages"


def test_an_ordinary_publication_says_which_triggers_start_and_stop(engine, payroll, console):
    draft = builder_services.edit_workflow(version=payroll, actor=engine.actor)
    editor = Editor(console, draft).open("yaml")
    editor.save(source=text("payroll", {"cron": "5 * * * *"}, {"webhook": "paid"}))
    (choice,) = editor.open("publish").response.context["choices"]
    said = " ".join(choice.lines)
    for words in ("becomes `5 * * * * (UTC)", "30 2 * * * (UTC)` stops", "`paid` is new"):
        assert words in said


def test_the_command_renames_once_and_refuses_the_old_file(engine, payroll, tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    old.write_text(text("payroll"))
    new.write_text(text("wages"))
    said = [manage("workflow", "publish", new, "--rename-from", "payroll")[1] for _ in "ab"]
    assert "Renamed payroll to wages" in said[0] and "unchanged" in said[1]
    for more in ([], ["--rename-from", "payroll"]):
        with pytest.raises(CommandError, match="renamed to wages"):
            manage("workflow", "publish", old, *more)
    engine.later("1h")
    assert started() == ["wages"]


@pytest.mark.parametrize(
    ("given", "status", "names"),
    [
        ({"rename_from": "payroll"}, 201, ["wages"]),
        ({"copy_of": "payroll"}, 201, ["payroll", "wages"]),
        ({"rename_from": "payrol"}, 422, ["payroll"]),
        ({"rename_from": "payroll", "copy_of": "payroll"}, 422, ["payroll"]),
    ],
)
def test_over_rest(engine, payroll, api, given, status, names):
    answered = api.post("/api/v1/workflows/", {"source": text("wages")} | given, format="json")
    engine.later("1h")
    assert (answered.status_code, selectors.names(), len(started())) == (status, names, 1)


def test_a_file_that_only_changed_its_name_gets_a_warning(engine, payroll, console, tmp_path):
    file = tmp_path / "wages.json"
    file.write_text(text("wages", HOURLY, NIGHTLY))
    (finding,) = answer("workflow", "publish", file)["findings"]
    assert finding["code"] == "duplicate-schedule" and "--rename-from payroll" in finding["fix"]
    page = Workflow.objects.get(name="wages").get_absolute_url()
    assert "duplicate-schedule" in console.get(page).text
    for trigger in payroll.workflow.triggers.all():
        manage("trigger", "off", trigger.pk)
    assert "duplicate-schedule" not in console.get(page).text


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({"triggers": [{"cron": "5 * * * *"}]}, 1),
        ({"start": "tidy", "steps": {"tidy": get("/"), "done": {"end": "succeeded"}}}, 0),
        ({"triggers": []}, 0),
    ],
    ids=["another time", "other work", "no schedule"],
)
def test_only_a_scheduled_lookalike_gets_it(engine, payroll, changes, count):
    written = json.dumps(json.loads(text("wages")) | changes)
    assert len(services.publish(source=written, actor=engine.actor).report.findings) == count

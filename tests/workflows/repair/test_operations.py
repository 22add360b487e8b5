"""Acting on many runs, incidents or rows at once."""

import io

import openpyxl
import pytest
from django.core.management import CommandError
from django.db import transaction

from orchestration.core.models import AuditEntry, Operation
from orchestration.core.operations import jobs
from tests.support.commands import answer, manage
from tests.support.definitions import ask, output, post
from workflows.models import Run

NAP = {"wait": "1h", "next": "done"}
TYPES = {"id": "string", "qty": "integer", "price": "number", "gift": "boolean", "tags": "array"}
SCHEMA = {
    "required": ["id"],
    "properties": {name: {"type": each} for name, each in TYPES.items()}
    | {"to": {"properties": {"zip": {"type": "string"}}}},
}
ROW = {"id": "007", "qty": 2, "price": 9.5, "gift": True, "tags": ["a"], "to": {"zip": "01"}}


def start(engine, count, **steps):
    engine.publish(**steps or {"nap": NAP})
    made = [engine.start(n=n) for n in range(count)]
    engine.work()
    return made


def statuses():
    return list(Run.objects.order_by("pk").values_list("status", flat=True))


def test_a_preview_is_confirmed_once_for_exactly_its_runs(engine, api):
    first, _ = start(engine, 2)
    asked = api.post("/api/v1/runs/cancel/", {"filter": {"workflow": "flow"}, "dry_run": True})
    at = f"/api/v1/operations/{asked.json()['id']}/"
    assert (asked.status_code, api.post(f"{at}confirm/").status_code) == (202, 409)
    start(engine, 1)
    assert statuses() == ["waiting"] * 3 and api.get(at).json()["done"] == 2

    api.post(f"/api/v1/runs/{first.pk}/cancel/")
    confirmed = api.post(f"{at}confirm/").json()["id"]
    assert api.post(f"{at}confirm/").status_code == 409
    engine.work()
    items = api.get(f"/api/v1/operations/{confirmed}/items/").json()["results"]
    assert [each["outcome"] for each in items] == ["refused", "done"]
    assert statuses() == ["cancelled", "cancelled", "waiting"]
    assert AuditEntry.objects.filter(event="operation.started", user=engine.actor.user).count() == 1


def test_it_is_stopped_and_resumed(engine, api):
    start(engine, 25)
    pk = api.post("/api/v1/runs/cancel/", {"filter": {"status": "waiting"}}).json()["id"]
    with transaction.atomic():
        jobs.advance(pk)
    stopped = api.post(f"/api/v1/operations/{pk}/stop/").json()
    engine.work()
    assert (stopped["status"], stopped["done"], statuses().count("cancelled")) == (
        "stopped",
        20,
        20,
    )
    api.post(f"/api/v1/operations/{pk}/resume/")
    engine.work()
    assert (Operation.objects.get().status, set(statuses())) == ("finished", {"cancelled"})


def test_it_does_no_more_once_its_starter_has_lost_their_role(engine, api_as, staff):
    (run,), user = start(engine, 1), staff("operator", "leaver")
    api_as(user).post("/api/v1/runs/cancel/", {"ids": [run.pk]})
    user.groups.clear()
    engine.work()
    assert (Operation.objects.get().refused, statuses()) == (1, ["waiting"])


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"ids": [1], "filter": {"workflow": "flow"}},
        *(
            {"filter": each}
            for each in ({}, {"workflw": "flow"}, {"workflow": " "}, {"workflow": None})
        ),
        *({"filter": each} for each in ({"status": "wating"}, {"retrying": "maybe"})),
    ],
)
def test_a_wrong_selection_selects_nothing(engine, api, given):
    start(engine, 1)
    assert api.post("/api/v1/runs/cancel/", given).status_code in (400, 422)
    assert not Operation.objects.exists()


@pytest.mark.parametrize(
    ("time", "earlier"),
    [
        ("0212-07-06T16:57:28-21:39", 0),
        ("0001-01-01T00:00:00+05:00", 0),
        ("2999-01-01T00:00:00+23:00", 1),
        ("9999-12-31T23:59:59-05:00", 1),
    ],
)
def test_runs_are_filtered_by_a_time_with_any_offset(engine, api, time, earlier):
    engine.run(help=ask("Needs a stamp"))
    for name, count in [("started_before", earlier), ("started_after", 1 - earlier)]:
        assert len(api.get("/api/v1/runs/", {name: time}).json()["results"]) == count


def test_an_id_that_names_no_run_is_refused_alone(engine, api):
    (run,) = start(engine, 1)
    engine.publish(nap=NAP | {"wait": "2h"})
    for action in ("migrate", "restart", "cancel"):
        api.post(f"/api/v1/runs/{action}/", {"ids": [Run.objects.latest("pk").pk, run.pk + 99]})
        engine.work()
    assert list(Operation.objects.values_list("done", "refused")) == [(1, 1)] * 3


def test_incidents_are_resolved_by_filter(engine, api):
    start(engine, 3, stop=ask())
    given = {"filter": {"kind": "blocked"}, "action": "resume"}
    for more, status in (({"dry_run": True}, "blocked"), ({}, "succeeded")):
        assert api.post("/api/v1/incidents/resolve/", given | more).status_code == 202
        engine.work()
        assert (Operation.objects.latest("pk").done, statuses()) == (3, [status] * 3)


def test_the_commands_preview_and_repair(engine, partner):
    partner.script("/wrong", (404, {}))
    start(engine, 2, charge=post("/charge", next="ship"), ship=post("/wrong", on_failure="lost"))
    engine.publish(charge=post("/charge", next="ship"), ship=post("/ship"))
    code, said = manage("workflow", "restart", "--filter", "status=failed", "--dry-run")
    assert (code, "It reuses 1 write at “charge”" in said, len(statuses())) == (0, True, 2)
    manage("operation", "confirm", Operation.objects.get().pk)
    engine.work()
    assert (statuses()[2:], len(partner.sent("/charge"))) == (["succeeded"] * 2, 2)
    assert manage("workflow", "migrate", Run.objects.first().pk)[0] == 1


def workbook():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["id", "qty", "price", "gift", "tags", "to.zip"])
    book.active.append(["007", 2.0, 9.5, True, '["a"]', "01"])
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b'id,qty,price,gift,tags,to.zip\n007,2,9.50,true,"[""a""]",01\n',
        'March\r\n\r\nID;Qty;Price;Gift;Tags;To.Zip;X\r\n007;02;9.5;Yes;["a"];01;\r\n'.encode(
            "utf-16"
        ),
        b'\xef\xbb\xbf\n{"id": "007", "qty": 2, "price": 9.5, "gift": true, '
        b'"tags": ["a"], "to": {"zip": "01"}}\r\n',
        workbook(),
    ],
    ids=["csv", "excel's csv", "json lines", "xlsx"],
)
def test_a_file_starts_each_row_once_with_the_inputs_types(engine, tmp_path, content):
    engine.publish(top={"input": SCHEMA}, out=output("{{ input }}"))
    (file := tmp_path / "rows").write_bytes(content)
    for more, count in ((["--dry-run"], 0), ([], 1), ([], 1), (["--again"], 2), ([], 2)):
        answer("workflow", "start", "flow", "--each", file, *more)
        assert [each.input for each in Run.objects.all()] == [ROW] * count


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("id,qty\na,1\nb,many\n,3\n", "2 rows of rows. Row 2: .*qty.* Row 3: .*id"),
        ('id,price\na,"1,50"\n', "Row 1: .*price"),
        ('{"id": "a"}\n{"id": \n', "Line 2"),
        ("id,qty\n", "no rows"),
        ("id,ID\na,b\n", "Two columns"),
    ],
)
def test_one_bad_row_starts_none(engine, tmp_path, content, said):
    engine.publish(top={"input": SCHEMA}, nap=NAP)
    (file := tmp_path / "rows").write_text(content)
    with pytest.raises(CommandError, match=said):
        manage("workflow", "start", "flow", "--each", file)
    assert not Operation.objects.exists()


def test_two_previews_of_one_file_start_it_once(engine, api):
    engine.publish(nap=NAP)
    given = {"workflow": "flow", "file": engine.upload(b"id\n1\n")["file"], "dry_run": True}
    previews = [api.post("/api/v1/runs/each/", given).json()["id"] for _ in "12"]
    engine.work()
    assert [api.post(f"/api/v1/operations/{pk}/confirm/").status_code for pk in previews] == [
        202,
        409,
    ]


def test_a_row_is_the_same_whatever_the_version_makes_of_it(engine, tmp_path):
    (file := tmp_path / "rows.csv").write_text("a,b,c\n1,2,3\n")
    fields = {
        "a": {"$ref": "#/$defs/n"},
        "b": {"enum": [1, 2]},
        "c": {"anyOf": [{"type": "integer"}]},
    }
    for schema in ({"properties": fields, "$defs": {"n": {"type": "integer"}}}, {"type": "object"}):
        engine.publish(top={"input": schema}, nap=NAP)
        manage("workflow", "start", "flow", "--each", file)
    assert Run.objects.get().input == {"a": 1, "b": 2, "c": 3}

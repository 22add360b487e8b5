"""Input schemas, the start form, defaults, and the schema of the format itself."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from tests.support.commands import manage
from tests.support.definitions import get
from workflows import runs
from workflows.language import reader
from workflows.language.document import read_document
from workflows.models import Run, Workflow

EXAMPLES = Path(runs.__file__).parent / "examples"
SCHEMA = {
    "type": "object",
    "required": ["order_id", "ticket"],
    "properties": {
        "order_id": {"type": "integer", "minimum": 1},
        "ticket": {
            "required": ["priority"],
            "properties": {
                "priority": {"enum": ["normal", "high"]},
                "due": {"type": "string", "format": "date"},
            },
        },
        "rush": {"type": "boolean"},
        "odd.key": {"type": "string"},
        "lines": {"type": "array", "items": {"type": "number"}},
    },
}
TOP = {"input": SCHEMA, "defaults": {"input.ticket.priority": "normal"}}
OUT = {"end": "succeeded"}


def test_an_input_that_does_not_fit_is_refused_by_field(engine, api):
    engine.publish(top=TOP, out=OUT)
    given = {"ticket": {"due": "soon"}, "lines": [1, "2"]}
    refused = api.post("/api/v1/runs/", {"workflow": "flow", "input": given})
    assert (refused.status_code, Run.objects.count()) == (422, 0)
    assert sorted(refused.json()["faults"]) == [
        "input.lines.1",
        "input.order_id",
        "input.ticket.due",
    ]
    assert "input.lines.1 must be of type number, not “2”" in refused.json()["detail"]


@pytest.mark.parametrize(
    ("ticket", "priority"),
    [
        ({}, "normal"),
        (None, "normal"),
        ({"priority": None}, "normal"),
        ({"priority": "high"}, "high"),
    ],
)
def test_a_default_is_used_where_a_field_is_missing_or_null_and_noted(
    engine, api, ticket, priority
):
    run = engine.run({"order_id": 1, "ticket": ticket}, top=TOP, out=OUT)
    used = priority == "normal"
    assert run.input["ticket"]["priority"] == priority
    assert ("its default “normal” is used" in engine.story(run)) == used
    listed = api.get("/api/v1/runs/?defaulted=true").json()["results"]
    assert [each["defaulted"] for each in listed] == [["input.ticket.priority"]] * used


def test_a_results_field_can_have_a_default(engine):
    out = OUT | {"output": "{{ steps.look.body.tier }}"}
    run = engine.run(
        top={"defaults": {"steps.look.body.tier": "basic"}}, look=get("/a", next="out"), out=out
    )
    ended = runs.find_run(run.pk)
    assert (ended.output, ended.defaulted) == ("basic", ["steps.look.body.tier"])


def test_the_start_form_is_made_from_the_schema(engine, console):
    engine.publish(top=TOP, out=OUT)
    url = f"/admin/workflows/workflow/{Workflow.objects.get().pk}/start/"
    labels = [field.label for field in console.get(url).context["dialog"].form]
    assert labels[:3] == ["Order id", "Ticket: priority (optional)", "Ticket: due (optional)"]
    form = (
        console.post(url, {"input.order_id": "0", "input.lines": '[1, "x"]'}).context["dialog"].form
    )
    assert (
        sorted(form.errors) == ["input.lines", "input.order_id"]
        and "minimum of 1" in form.errors["input.order_id"][0]
    )
    console.post(
        url,
        {
            "input.order_id": "7",
            "input.rush": "1",
            'input["odd.key"]': "007",
            "input.lines": "[1.5]",
        },
    )
    assert Run.objects.get().input == {
        "order_id": 7,
        "ticket": {"priority": "normal"},
        "rush": False,
        "odd.key": "007",
        "lines": [1.5],
    }


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(manage("workflow", "schema")[1])
    Draft7Validator.check_schema(schema)
    assert set(schema["properties"]) == set(reader.KEYS)
    return Draft7Validator(schema)


@pytest.mark.parametrize(
    "file",
    sorted(set(EXAMPLES.glob("*.yaml")) - set(EXAMPLES.glob("*.test.yaml"))),
    ids=lambda file: file.stem,
)
def test_the_formats_schema_accepts_the_examples(validator, file):
    validator.validate(read_document(file.read_text()).value)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("on_timeout: tell_ops", ""),
        ("start: reserve", "begin: reserve"),
        ("with: {message:", "with: {massage:"),
        ("- webhook:", "- hook:"),
        ("call: notify", "call: notify\n    wait: 1m"),
    ],
)
def test_the_formats_schema_refuses_slips(validator, old, new):
    text = (EXAMPLES / "checkout.yaml").read_text()
    assert not validator.is_valid(read_document(text.replace(old, new)).value)


@pytest.mark.parametrize(("price", "status"), [(19.99, 201), (10**400, 201), (19.999, 422)])
def test_a_multiple_is_checked_in_decimals(engine, api, price, status):
    schema = {"properties": {"price": {"multipleOf": 0.01}}}
    engine.publish(top={"input": schema}, out={"end": "succeeded"})
    answer = api.post("/api/v1/runs/", {"workflow": "flow", "input": {"price": price}})
    assert answer.status_code == status


def test_a_start_form_for_another_version_is_shown_again(engine, console):
    def publish(*names):
        schema = {"properties": {name: {"type": "integer"} for name in names}}
        return engine.publish(top={"input": schema}, out={"end": "succeeded"}).version.workflow

    url = f"{publish('order', 'amount').get_absolute_url()}start/"
    assert 'name="version" value="1"' in console.get(url).text
    publish("amount", "order")
    typed = {"input.order": "4823", "input.amount": "20"}
    page = console.post(url, typed | {"version": "1"}).text
    assert "Version 2 was published" in page and 'name="version" value="2"' in page
    assert not Run.objects.exists()
    console.post(url, typed | {"version": "2"})
    assert Run.objects.get().input == {"amount": 20, "order": 4823}

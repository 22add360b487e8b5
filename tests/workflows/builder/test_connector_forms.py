"""The builder's forms for operations, pages, polls, files and `on_end`."""

import pytest

from orchestration.core.outbound import connections
from tests.support.apis import import_api

EMPTY = "name: flow\nowner: ops\nstart: done\nsteps:\n  done: {end: succeeded}\n"


def calling(editing, action):
    return editing(EMPTY).open("insert", first="", kind="call").fill("Action", action)


def saved_call(editor):
    assert editor.save().errors == {}
    assert editor.codes == []
    return editor.value["steps"][editor.value["start"]]["with"]


def test_an_operation_is_searched_for_and_its_form_is_drawn(editing, engine):
    editor = calling(editing, "api").fill("Connection", "partner")
    assert "Import its OpenAPI file" in editor.field("Operation").help
    import_api(engine)
    assert "Did you mean `refund`?" in editor.fill("Operation", "money").field("Operation").help

    editor.fill("Operation", "refund")
    assert editor.save().errors == {"id": "Fill this in.", "amount": "Fill this in."}
    assert saved_call(editor.fill("id", "007").fill("amount", "5")) == {
        "connection": "partner",
        "operation": "refund",
        "params": {"id": "007"},
        "body": {"amount": 5},
    }


def test_pages_are_switched_on(editing):
    editor = calling(editing, "http").fill("Connection", "partner").fill("Path", "/list")
    editor.fill("Read every page of a list", True).fill("A page's items", "result.body")
    assert saved_call(editor.fill("Pages at most", "7"))["pages"] == {
        "items": "result.body",
        "limit": 7,
    }


@pytest.mark.parametrize(
    ("action", "url", "typed"),
    [
        ("sql.query", "postgresql://shop@127.0.0.1:1/erp", {"SQL": "select 1"}),
        (
            "email.send",
            "smtp://127.0.0.1:1",
            {"From": "a@example.com", "To": "{{ input.to }}", "Subject": "Hi", "Text": "Hello"},
        ),
    ],
)
def test_an_action_offers_only_its_kind_of_connection(editing, engine, action, url, typed):
    connections.add_connection(name="own", url=url, allow_private=True, actor=engine.actor)
    editor = calling(editing, action)
    assert [name for name, _ in editor.field("Connection").options if name] == ["own"]
    for label, text in {"Connection": "own", **typed}.items():
        editor.fill(label, text)
    assert list(saved_call(editor).values()) == ["own", *typed.values()]


def test_the_settings_take_a_poll_and_a_call_at_the_end(editing):
    editor = editing(EMPTY).open("settings").press("Add a trigger")
    editor.fill("Starts", "For each new item of a list").fill("Schedule", "*/5 * * * *")
    editor.fill("Action", "http").fill("Connection", "partner").fill("Path", "/orders")
    editor.fill("The list", "result.body").fill("An item is known by", "item.id")
    editor.fill("Make a call when a run ends, however it ends", True).fill("Action", "notify", 1)
    assert editor.fill("Message", "{{ run.status }}").save().errors == {}

    read = {"call": "http", "with": {"connection": "partner", "path": "/orders"}}
    poll = read | {"items": "result.body", "id": "item.id"}
    assert editor.value["triggers"] == [{"cron": "*/5 * * * *", "poll": poll}]
    assert editor.value["on_end"] == {"call": "notify", "with": {"message": "{{ run.status }}"}}
    assert editor.codes == []

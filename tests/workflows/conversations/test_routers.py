"""Defining, scoring and teaching routers."""

import json
import os
import subprocess
import sys

import pytest
from django.core.management import CommandError

from orchestration.core.errors import Invalid
from tests.support.commands import manage
from tests.support.site import ROOT
from workflows.conversations import routers
from workflows.conversations.models import Conversation, Message, Router
from workflows.conversations.spec import read_router
from workflows.models import Run

SMALL = """\
name: desk
owner: ops
Thresholds: {flow: 0.8}
flows:
  Book:
    description: Wants a table.
    workflow: flow
    examples: [book a table, reserve for 2.50, 007, yes]
"""
PAGES = "/admin/conversations/router/"


def test_a_file_keeps_examples_as_they_were_typed():
    spec = read_router(SMALL)
    assert spec.flows["Book"].examples[2:] == ("007", "yes") and spec.thresholds.flow == 0.8


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("  Book:", "  information:", "cannot be named information"),
        ("flow: 0.8", "flow: 80", "Line 3: `thresholds.flow`"),
        (
            "    workflow: flow",
            "    workflo: flow",
            "Line 7: `flows.Book.workflo`: this is not a key",
        ),
        ("[book a table,", "[{note: a table},", "needs quotes"),
        ("owner: ops", "owner: ops\nidle: soon", "Line 3: `idle`"),
        ("owner: ops", "owner: ops\nowner: sales", "Line 3"),
        (SMALL, "- a list", "not a router"),
    ],
)
def test_a_bad_file_is_refused_by_line(old, new, said):
    with pytest.raises(Invalid, match=said):
        read_router(SMALL.replace(old, new))


def test_a_router_needs_its_workflows_and_exports_whole(engine, tmp_path):
    (tmp_path / "desk.yaml").write_text(SMALL)
    with pytest.raises(CommandError, match="No workflow named 'flow'"):
        manage("router", "publish", tmp_path / "desk.yaml")
    manage("router", "publish", "event")
    assert read_router(manage("router", "export", "event")[1]) == Router.objects.get().spec


@pytest.mark.slow
def test_eval_needs_no_database(tmp_path):
    cases = [
        {
            "message": "I want to buy two tickets",
            "destination": "tickets",
            "active_after": "tickets",
        },
        {"message": "Yes.", "active": "spex", "history": [], "destination": "agenda"},
    ]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    command = [
        sys.executable,
        ROOT / "manage.py",
        "router",
        "eval",
        "event",
        tmp_path / "cases.jsonl",
    ]
    environment = os.environ | {
        "OPSCONSOLE_HOME": str(tmp_path / "home"),
        "DJANGO_SETTINGS_MODULE": "opsconsole.settings",
    }
    rows = json.loads(subprocess.check_output([*command, "--json"], env=environment))
    assert rows[1] == {
        "destination": "spex",
        "active": "spex",
        "source": "continue",
        "probability": 1,
    }
    assert rows[0]["destination"] == "tickets" and not (tmp_path / "home").exists()
    assert "Accuracy: 1 of 2 (50.0%)" in manage(*command[2:])[1]


def test_a_bad_case_is_named(tmp_path):
    (tmp_path / "cases.jsonl").write_text('\n{"message": "hi", "active": "hotel"}')
    with pytest.raises(CommandError, match="line 2: event has no flow 'hotel'"):
        manage("router", "eval", "event", tmp_path / "cases.jsonl")


def test_one_click_turns_a_doubtful_message_into_an_example(visitor, console):
    text = "gimme zwei golden wristbands"
    visitor.says(text)
    ((message, labels),) = console.get(f"{PAGES}event/review/").context["rows"]
    assert labels == ["tickets", "spex", "agenda", "information", "uncertain"]
    console.post(f"{PAGES}event/review/{message.pk}/", {"label": "tickets"})
    assert not Message.objects.filter(needs_review=True).exists()
    visitor.says(text, key="v2")
    assert visitor.last["destination"] == "tickets"


def test_a_router_is_built_and_rehearsed_in_the_console(engine, console):
    engine.publish(out={"end": "succeeded"})
    flow = {"name": "book", "description": "Wants a table.", "workflow": "flow"}
    flow["examples"] = "book a table\r\n\r\nreserve a table for tonight\r\nI want a table for two"
    console.post(f"{PAGES}+/new/", flow | {"router": "desk", "owner": "ops"})
    seen = {"seen": Router.objects.get().digest}
    console.post(
        f"{PAGES}desk/do/answer/",
        seen | {"questions": "when are you open", "answer": "At six.", "offer": "book"},
    )
    stale = console.post(f"{PAGES}desk/do/flow-book/", seen | flow | {"examples": "only this"})
    assert "changed this router while you were editing" in stale.text and "only this" in stale.text
    assert len(routers.find_router("desk").spec.flows["book"].examples) == 3

    chat = console.post(f"{PAGES}desk/do/rehearse/").url
    for text in ("when are you open", "yes please"):
        console.post(f"{chat}write/", {"text": text})
    assert [each.text for each in Message.objects.filter(role="assistant")] == [
        "At six.",
        "(The workflow flow would take it from here.)",
    ]
    assert Conversation.objects.get().active == "book" and not Run.objects.exists()


def test_null_leaves_a_key_out():
    assert read_router(SMALL + "idle: null\n") == read_router(SMALL)

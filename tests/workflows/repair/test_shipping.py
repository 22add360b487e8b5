"""Testing, replaying, publishing, exporting and archiving workflows as files."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError

import workflows
from orchestration.core.errors import Refused
from tests.support.commands import answer, manage
from tests.support.definitions import (
    approve,
    ask,
    body,
    child,
    for_each,
    get,
    output,
    post,
    source,
    wait_for,
)
from workflows.builder import services as builder
from workflows.lint.files import files_in
from workflows.models import Trigger, Version

EXAMPLES = Path(workflows.__file__).parent / "examples"


def choosing(limit=100, path="/pay"):
    choice = {"if": f"input.n > {limit}", "then": "pay", "else": "done", "unknown": "lost"}
    return {"big": choice, "pay": post(path, {"n": "{{ input.n }}"})}


def test_each_example_has_cases_that_pass():
    code, said = manage("workflow", "test", EXAMPLES)
    assert code == 0, said
    names = [Path(each) for each in files_in(EXAMPLES) if Path(each).parent == EXAMPLES]
    assert [each for each in names if not each.with_suffix(".test.yaml").exists()] == []


def test_differences_and_untaken_exits_are_named(tmp_path):
    (tmp_path / "flow.json").write_text(source(**choosing()))
    cases = [
        {"name": "small", "input": {"n": 1}, "expect": {"status": "succeeded", "requests": []}},
        {
            "name": "big <1>",
            "input": {"n": 500},
            "expect": {"requests": [{"arguments": {"body": {"n": 5}}}]},
        },
        {"name": "empty", "expect": {}},
        {"name": "typo", "script": {"pya": ["ok"]}, "expect": {"status": "failed"}},
    ]
    (tmp_path / "flow.test.yaml").write_text(
        json.dumps({"workflow": "flow.json", "cases": cases[:2]})
    )
    (tmp_path / "more.test.yaml").write_text(
        json.dumps({"workflow": "flow.json", "cases": cases[2:]})
    )
    (tmp_path / "odd.test.yaml").write_text(
        "workflow: flow.json\ncases: [{name: a, expect: {stauts: 1}}]"
    )
    code, said = manage("workflow", "test", tmp_path, "--junit", tmp_path / "out.xml")
    assert code == 1
    for words in (
        "requests.0.arguments.body.n is 500, and should be 5",
        "no case takes big: unknown",
        "expects nothing",
        "Did you mean 'pay'",
        "stauts",
        "1 passed, 4 failed",
    ):
        assert words in said
    assert len(ElementTree.parse(tmp_path / "out.xml").findall("*/testcase/failure")) == 4
    assert manage("workflow", "check", tmp_path)[0] == 0


def replayed(tmp_path, **steps):
    (file := tmp_path / "draft.json").write_text(source(**steps))
    return answer("workflow", "replay", file)


def test_a_replay_finds_another_way_and_another_request(engine, partner, console, tmp_path):
    _, middle, large = (engine.run({"n": n}, **choosing()) for n in (50, 150, 500))
    assert replayed(tmp_path, **choosing())["same"] == 3
    report = replayed(tmp_path, **choosing(200, "/send"))
    assert (report["runs"], report["same"], len(partner.requests)) == (3, 1, 2)
    assert [(each["id"], each["step"]) for each in report["different"]] == [
        (large.pk, "pay"),
        (middle.pk, "big"),
    ]
    assert 'arguments.path is "/send", and was "/pay"' in report["different"][0]["detail"]
    draft = builder.start_draft(
        source=source(**choosing(200)), summary="Raised", actor=engine.actor
    )
    assert "2 would go the same way and 1 would not" in console.get(draft.url("publish")).text


def test_each_item_is_replayed_with_its_own_answers_and_a_run_becomes_a_case(
    engine, partner, console, tmp_path
):
    def steps(least):
        choice = {
            "if": f"steps.read.body.stock > {least}",
            "then": "out",
            "else": "none",
            "unknown": "lost",
        }
        inner = body(
            read=get("/{{ item }}", next="has", on_failure="none"),
            has=choice,
            out=output("{{ item }}"),
            none=output("none"),
        )
        return {
            "ok": approve(approved="hear"),
            "hear": wait_for(next="each"),
            "each": for_each(inner, next="out"),
            "out": output("{{ [steps.hear, steps.each] }}"),
        }

    for name, reply in (("a", (200, {"stock": 1})), ("b", (404, {})), ("c", (200, {"stock": 9}))):
        partner.script(f"/{name}", reply)
    run = engine.run({"items": ["a", "b", "c"]}, **steps(5))
    engine.resolve(run, "approve")
    engine.post(data={"at": "no"})
    assert [replayed(tmp_path, **steps(least))["same"] for least in (2, 0)] == [1, 0]

    (tmp_path / "flow.yaml").write_text(source(**steps(5)))
    (tmp_path / "a.test.yaml").write_text(console.get(f"{run.get_absolute_url()}case/").text)
    assert manage("workflow", "test", tmp_path)[0] == 0
    (tmp_path / "flow.yaml").write_text(source(**steps(0)))
    assert manage("workflow", "test", tmp_path)[0] == 1


def test_a_folder_is_published_whole_or_not_at_all(engine, tmp_path):
    (folder := tmp_path / "flows").mkdir()
    (folder / "a.yaml").write_text(source("parent", call=child("inner")))
    (folder / "b.yaml").write_text(source("inner", stop=ask()))
    (folder / "b.test.yaml").write_text("workflow: b.yaml")
    (folder / "c.yaml").write_text(source("broken", stop=ask(next="nowhere")))
    with pytest.raises(
        CommandError, match=r"Nothing was published, because of errors in .*c\.yaml"
    ):
        manage("workflow", "publish", folder)
    (folder / "c.yaml").unlink()
    manage("workflow", "publish", folder, "--dry-run")
    assert not Version.objects.exists()
    assert [each["name"] for each in answer("workflow", "publish", folder)] == ["inner", "parent"]

    for target in (folder, tmp_path / "copy"):
        assert len(answer("workflow", "export", "--all", target)) == 2
        assert [each["changed"] for each in answer("workflow", "publish", target)] == [False] * 2


def test_an_archived_workflow_is_hidden_and_starts_nothing(engine, api, console):
    run = engine.run(top={"triggers": [{"cron": "0 9 * * *"}]}, stop=ask())
    engine.publish("parent", call=child("flow"))
    with pytest.raises(CommandError, match="parent calls flow"):
        manage("workflow", "archive", "flow")
    for name in ("parent", "flow"):
        manage("workflow", "archive", name)
    assert [
        len(api.get(f"/api/v1/workflows/{query}").json()["results"])
        for query in ("", "?archived=true")
    ] == [0, 2]
    assert ">flow<" not in console.get("/admin/workflows/workflow/").text
    with pytest.raises(Refused, match="archived"):
        engine.start()
    engine.resolve(run, "resume")
    assert (engine.status(run), Trigger.objects.get().is_on) == ("succeeded", False)
    assert (
        api.post("/api/v1/workflows/flow/archive/", {"archived": False}).json()["archived"] is False
    )
    assert engine.start()


def test_a_replay_skips_what_it_cannot_follow_and_compares_keys(engine, partner, tmp_path):
    partner.script("/state", (200, "pending"), (200, "ready"))
    steps = {
        "look": get("/state", next="ready", limit={"visits": 3, "within": "1h", "then": "lost"}),
        "ready": {
            "if": "steps.look.body = 'ready'",
            "then": "done",
            "else": "nudge",
            "unknown": "lost",
        },
        "nudge": post("/nudge", next="look"),
    }
    engine.run(**steps)
    assert len(replayed(tmp_path, **steps)["skipped"]) == 1
    engine.run({"n": 1}, pay=post("/pay", key="k{{ input.n }}"))
    (found,) = replayed(tmp_path, pay=post("/pay", key="k"))["different"]
    assert found["detail"] == "It would use the key “k”, and used the key “k1”."

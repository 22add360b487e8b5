import json

import pytest
from django.core.management import CommandError

from tests.support.commands import answer, manage
from tests.support.definitions import post, source
from tests.support.site import ROOT


@pytest.mark.parametrize(
    ("expressions", "code", "kinds"),
    [
        (["1 + 1"], 0, ["value"]),
        (["1", "1 / 0"], 1, ["value", "unknown"]),
        (["1 / 0", "1 +"], 2, ["unknown", "error"]),
    ],
)
def test_eval_exits_by_its_worst_answer(expressions, code, kinds):
    exit_code, printed = manage("workflow", "eval", *expressions, "--json")
    assert (exit_code, [kind for each in json.loads(printed) for kind in each]) == (code, kinds)


def test_eval_reads_a_file_as_it_was_saved(tmp_path):
    (tmp_path / "data.json").write_text('{"input": {"fee": 19.90}}', "utf-16")
    options = ["--data", f"@{tmp_path / 'data.json'}", "--now", "2027-03-01T09:00:00+09:00"]
    assert manage("workflow", "eval", "input.fee", "now()", *options) == (
        0,
        '19.90\n"2027-03-01T00:00:00Z"\n',
    )


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--data", "[1]", "must be an object"),
        ("--data", "@gone.json", "cannot be read"),
        ("--now", "today", "with an offset"),
    ],
)
def test_eval_refuses_wrong_options(option, value, words):
    with pytest.raises(CommandError, match=words) as refusal:
        manage("workflow", "eval", "1", option, value)
    assert refusal.value.returncode == 2


def test_a_simulation_shows_its_requests_and_runs_pure_actions(tmp_path):
    steps = {
        "add": {"call": "calculate", "with": {"expression": "2 ^ 5"}, "next": "pause"},
        "pause": {"wait_until": "2027-03-02T00:00:00Z", "next": "pay"},
        "pay": post(
            "/pay", {"n": "{{ steps.add.value + 1 }}", "on": "{{ date(now()) }}"}, on_failure="out"
        ),
        "out": {"end": "failed", "output": "{{ failures.pay.status }}"},
    }
    (tmp_path / "flow.json").write_text(source(**steps))
    options = [
        "--now",
        "2027-03-01T00:00:00Z",
        "--script",
        '{"pay": {"persistent": {"status": 402}}}',
    ]
    result = answer("workflow", "simulate", tmp_path / "flow.json", *options)
    assert result["requests"][1]["arguments"]["body"] == {"n": 33, "on": "2027-03-02"}
    assert (result["output"], result["seconds"]) == (402, 86400)


def test_the_manuals_page_of_functions_is_what_the_command_prints():
    assert (ROOT / "docs/functions.md").read_text() == manage("workflow", "functions")[1]

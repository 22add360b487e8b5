import pytest

from tests.workflows.foreign.files import checked, export, found, holds, node

ERROR_OUTPUT = {"onError": "continueErrorOutput"}
LARGE = holds("$json.amount", "gt", 100)
DONE = holds("$json.status", "equals", "done")


def polling(test=DONE, ways=("after", "pause"), **more):
    nodes = {
        "get": node("httpRequest", "test"),
        "test": node("if", *ways, version=2, conditions=test),
    }
    return export(**nodes | {"pause": node("wait", "get")} | more)


def switch(*outputs, rules=("a", "b"), **options):
    values = [{"conditions": holds("$json.kind", "equals", each)} for each in rules]
    return node("switch", *outputs, version=3.2, rules={"values": values}, options=options)


@pytest.mark.parametrize("outputs", [("a",), ("a", []), ("a", None), (None, "a")])
def test_an_if_with_an_unwired_output(outputs):
    file = export(test=node("if", *outputs, version=2, conditions=LARGE))
    assert found(file) == [("error", "missing-else", "test")]
    assert "Filter node" in checked(file).report.findings[0].fix


@pytest.mark.parametrize(
    ("test", "settings", "reason"),
    [
        (holds("$json.email", "notEmpty"), {}, "reads like a filter"),
        (holds("$json.error", "exists"), {}, "trouble alone"),
        (LARGE, {"disabled": True}, "switched off"),
    ],
)
def test_one_that_looks_deliberate_is_a_warning_with_the_reason(test, settings, reason):
    (finding,) = checked(
        export(test=node("if", "a", version=2, conditions=test, settings=settings))
    ).report.findings
    assert finding.severity == "warning" and reason in finding.message


def test_a_filter_that_drops_failures_or_stalls_a_batch_loop_is_an_error():
    failures = export(
        get=node("httpRequest", "test"),
        test=node("if", "a", version=2, conditions=holds("$json.ok", "true")),
    )
    test = node("if", "each", version=2, conditions=holds("$json.email", "notEmpty"))
    stalled = export(each=node("splitInBatches", None, "test", version=3), test=test)
    assert found(failures) == found(stalled) == [("error", "missing-else", "test")]
    assert "never gets to the rest" in checked(stalled).report.findings[0].message


@pytest.mark.parametrize(
    ("written", "is_missing"),
    [
        (switch("a", "b"), True),
        (switch("a", "b", fallbackOutput="extra"), True),
        (switch("a", "b", "c", fallbackOutput="extra"), False),
        (switch("a", "b", fallbackOutput=0), False),
        (
            node("switch", "a", "b", rules={"rules": [{"value2": 1}, {"value2": 1, "output": 1}]}),
            True,
        ),
        (node("switch", "a", "b", fallbackOutput=-1), True),
        (node("switch", "a", "b", fallbackOutput=0), False),
        (node("switch", "a", "b", fallbackOutput=3), True),
    ],
)
def test_a_switchs_fallback_in_each_version(written, is_missing):
    assert [code for _, code, _ in found(export(pick=written))] == ["missing-else"] * is_missing


def test_a_switch_on_values_that_the_workflow_makes_is_a_warning():
    make = node("code", "pick", jsCode="kind = late ? 'urgent' : 'routine'")
    assert (
        found(export(make=make, pick=switch("a", "b", rules=("urgent", "routine"))))[0][0]
        == "warning"
    )


def test_polling_with_no_bound_claims_no_proof():
    (finding,) = checked(polling()).report.findings
    assert (finding.severity, finding.step, finding.steps) == (
        "error",
        "test",
        ("get", "test", "pause"),
    )
    assert finding.message == "No bound was found for this loop: test → pause → get → test."


COUNT = {
    "assignments": [{"id": "ab-4e08", "name": "tries", "value": "={{ ($json.tries || 0) + 1 }}"}]
}


@pytest.mark.parametrize(
    ("file", "severities"),
    [
        (polling(holds("$runIndex", "gte", 5)), []),
        (polling(holds("$runIndex < 5", "true"), ("pause", "after")), []),
        (polling(holds("$runIndex", "lt", 5)), ["error"]),  # the wrong way round
        (polling(holds("$json.tries", "gt", 3), pause=node("set", "get", assignments=COUNT)), []),
        (
            polling(
                holds("$json.left", "lte", 0), pause=node("code", "get", jsCode="item.left -= 1")
            ),
            [],
        ),
        (polling(holds("$json.attempts", "gt", 3)), ["warning"]),
        (polling(holds("$json.next_cursor", "empty")), ["warning"]),
        (polling(pause=node("wait", "get", resume="form", limitWaitTime=True)), ["warning"]),
        (polling(pause=node("noOp", "get")) | {"settings": {"executionTimeout": 60}}, []),
        (export(each=node("splitInBatches", "work"), work=node("noOp", "each")), []),
        (
            export(
                each=node("splitInBatches", "after", "work", version=3), work=node("noOp", "each")
            ),
            [],
        ),
        (
            export(each=node("splitInBatches", "work", None, version=3), work=node("noOp", "each")),
            ["error"],
        ),
        (
            export(
                each=node("splitInBatches", "work", options={"reset": True}),
                work=node("noOp", "each"),
            ),
            ["error"],
        ),
    ],
)
def test_what_bounds_a_loop(file, severities):
    assert [severity for severity, _, _ in found(file, "unbounded-loop")] == severities


def test_a_poll_inside_a_batch_loop_is_still_found():
    file = polling(
        ways=("each", "pause"), first="each", each=node("splitInBatches", None, "get", version=3)
    )
    assert [each.steps for each in checked(file).report.findings] == [("get", "test", "pause")]


def test_ai_connections_and_notes_are_no_control_flow():
    file = export(agent=node("agent"), model=node("lmChat"), note=node("stickyNote"))
    file["connections"] |= {
        "model": {"ai_languageModel": [[{"node": "agent"}]]},
        "agent": {"ai_tool": [[{"node": "agent"}]]},
    }
    assert found(file) == [] and list(checked(file).reading.flows[0].steps) == ["start", "agent"]


RETRY = {"retryOnFail": True}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (node("httpRequest", method="POST", url="https://x/charge", settings=RETRY), ["error"]),
        (node("httpRequest", method="POST", url="https://x/things", settings=RETRY), ["warning"]),
        (node("httpRequest", method="POST", url="https://x/search", settings=RETRY), []),
        (
            node(
                "httpRequest",
                method="POST",
                url="https://x/charge",
                header="Idempotency-Key",
                settings=RETRY,
            ),
            [],
        ),
        (node("httpRequest", method="PUT", url="https://x/charge", settings=RETRY), []),
        (node("slack", settings=RETRY), ["error"]),
        (node("googleSheets", operation="appendOrUpdate", settings=RETRY), []),
        (node("slack", "after", "x", settings=ERROR_OUTPUT), ["error"]),
    ],
)
def test_a_retry_of_a_write(written, expected):
    assert [severity for severity, _, _ in found(export(x=written), "unsafe-retry")] == expected


@pytest.mark.parametrize(
    ("written", "codes"),
    [
        (node("wait", resume="webhook"), ["unbounded-wait"]),
        (node("wait", resume="webhook", limitWaitTime=True), []),
        (node("gmail", operation="sendAndWait"), ["unbounded-wait"]),
        (node("gmail", operation="sendAndWait", options={"limitWaitTime": {"values": {}}}), []),
        (node("unheardOf", "after", settings=ERROR_OUTPUT), ["dead-end"]),
        (node("unheardOf", "a", "b", "c", settings=ERROR_OUTPUT), []),
        (node("splitInBatches", None, "work", version=3), ["dead-end"]),
    ],
)
def test_waits_and_dead_ends(written, codes):
    assert found(export(x=written)) == [("error", code, "x") for code in codes]

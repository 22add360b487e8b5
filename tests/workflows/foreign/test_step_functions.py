import json

import pytest

from tests.workflows.foreign.files import checked, found, machine, task

END = {"Type": "Succeed"}
ALL = [{"ErrorEquals": ["States.ALL"]}]


def choice(*rules, default=None):
    return {"Type": "Choice", "Choices": list(rules), **({"Default": default} if default else {})}


def rule(variable="$.status", to="done", **test):
    return {"Variable": variable, **(test or {"StringEquals": "OK"}), "Next": to}


def polling(*rules, top=None, pause=None):
    pause = (pause or {"Type": "Wait", "Seconds": 5}) | {"Next": "get"}
    return machine(
        top,
        get=task(to="test"),
        test=choice(rule(), *rules, default="pause"),
        pause=pause,
        done=END,
    )


def test_a_missing_default_is_said_to_fail_loudly():
    (finding,) = checked(machine(test=choice(rule()), done=END)).report.findings
    assert (finding.severity, finding.code) == ("error", "missing-else")
    assert "States.NoChoiceMatched" in finding.message and "`Default`" in finding.fix


@pytest.mark.parametrize(
    "rules",
    [
        [rule(BooleanEquals=True), rule(BooleanEquals=False)],
        [rule(), {"Not": {"Variable": "$.status", "StringEquals": "OK"}, "Next": "done"}],
        [rule(NumericLessThan=5), rule(NumericGreaterThan=2)],
        [
            {"Condition": "{% $n > 1 %}", "Next": "done"},
            {"Condition": "{% $n <= 1 %}", "Next": "done"},
        ],
    ],
)
def test_complementary_rules_make_it_a_warning(rules):
    assert found(machine(test=choice(*rules), done=END)) == [("warning", "missing-else", "test")]


@pytest.mark.parametrize(
    ("file", "severities"),
    [
        (polling(), ["error"]),
        (polling(top={"TimeoutSeconds": 600}), []),
        (
            polling(
                rule("$.n", NumericGreaterThan=9),
                pause={"Type": "Pass", "Parameters": {"n.$": "States.MathAdd($.n, 1)"}},
            ),
            [],
        ),
        (
            polling(
                {"Condition": "{% $tries >= 3 %}", "Next": "done"},
                pause={"Type": "Pass", "Assign": {"tries": "{% $tries + 1 %}"}},
            ),
            [],
        ),
        (polling(rule("$.NextToken", IsPresent=False)), ["warning"]),
    ],
)
def test_what_bounds_a_loop(file, severities):
    assert found(file) == [(each, "unbounded-loop", "test") for each in severities]


@pytest.mark.parametrize("key", ["Iterator", "ItemProcessor", "Branches"])
def test_bodies_are_checked_and_keep_to_themselves(key):
    body = machine(inner=task(to="done"))
    fan = {
        "Type": "Parallel" if key == "Branches" else "Map",
        key: [body] if key == "Branches" else body,
    }
    assert found(machine(fan=fan | {"Next": "done"}, done=END)) == [
        ("error", "unknown-step", "inner")
    ]


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        (task("sqs:sendMessage.waitForTaskToken"), [("error", "unbounded-wait")]),
        (task("sqs:sendMessage.waitForTaskToken", HeartbeatSeconds=60), []),
        (task("sns:publish", Retry=ALL), [("error", "unsafe-retry")]),
        (task("sns:publish", Retry=[{"ErrorEquals": ["SNS.ThrottledException"]}]), []),
        (task("sns:publish", Retry=[ALL[0] | {"MaxAttempts": 0}]), []),
        (task("sqs:sendMessage", Retry=ALL, Parameters={"MessageDeduplicationId.$": "$.id"}), []),
        (task("dynamodb:putItem", Retry=ALL), []),
        (
            task("sns:publish", Catch=[ALL[0] | {"Next": "x"}]),
            [("error", "unsafe-retry"), ("error", "unbounded-loop")],
        ),
        ({"Type": "Pass"}, [("error", "dead-end")]),
        ({"Type": "Pass", "Next": "x"}, [("error", "unbounded-loop"), ("error", "dead-end")]),
    ],
)
def test_one_state(state, expected):
    assert found(machine(x=state)) == [(*each, "x") for each in expected]


def test_yaml_with_placeholders_and_states_called_yes_and_no():
    text = """\
StartAt: Test
States:
  Test:
    Type: Choice
    Choices:
      - {Variable: $.a, IsPresent: true, Next: Yes}
      - {Variable: $.b, IsPresent: true, Next: True}
      - {Variable: $.c, IsPresent: true, Next: No}
  Yes:
    Type: Task
    Resource: ${FunctionArn}
    End: true
  True: {Type: Succeed}
  No: {Type: Fail, Cause: !Sub "${Why}"}
"""
    assert [(each.code, each.line) for each in checked(text).report.findings] == [
        ("missing-else", 3)
    ]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda file: json.dumps(file).replace('"Seconds": 5', '"Seconds": ${pause}'),
        lambda file: {"name": "x", "definition": json.dumps(file)},
        lambda file: {"Resources": {"Machine": {"Properties": {"Definition": file}}}},
        lambda file: json.dumps(file, indent="\t").replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_the_ways_in_which_a_definition_is_kept(wrap):
    assert found(wrap(polling())) == [("error", "unbounded-loop", "test")]


@pytest.mark.parametrize(
    "state", [{"Type": "Parallel"}, {"Type": "Parallel", "Branches": []}, {"Type": "Map"}]
)
def test_a_parallel_or_map_with_nothing_to_run_is_invalid(state):
    assert found(machine(None, each=state | {"End": True})) == [("error", "invalid", "each")]

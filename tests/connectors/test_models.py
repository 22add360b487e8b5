"""`ai.ask` and `ai.classify`."""

import pytest

from orchestration.core.outbound import connections, language_model, pauses
from tests.support.definitions import approve, body, call, for_each, output, post, source
from workflows.checker import check
from workflows.simulation.script import Script
from workflows.simulation.simulator import simulate

SCHEMA = {"type": "object", "required": ["total"], "properties": {"total": {"type": "number"}}}
ASK = {"prompt": "Find the total", "data": "{{ input.text }}", "schema": SCHEMA}


@pytest.fixture
def says(engine, partner):
    connections.add_connection(
        name="llm", url=f"{partner.url}/v1", allow_private=True, actor=engine.actor
    )
    language_model.choose(connection="llm", name="small", actor=engine.actor)
    usage = {"prompt_tokens": 10, "completion_tokens": 3}
    return lambda *texts: partner.script(
        "/v1/chat/completions",
        *((200, {"choices": [{"message": {"content": each}}], "usage": usage}) for each in texts),
    )


def ask(engine, action="ai.ask", **arguments):
    return engine.run(
        {"text": "It came to 19.90"},
        ask=call(action, "out", **arguments),
        out=output("{{ steps.ask }}"),
    )


@pytest.mark.parametrize(
    ("schema", "said", "value"),
    [
        (SCHEMA, '<think>{no}</think>Sure:\n```json\n{"total": 19.90}\n```', {"total": 19.9}),
        ({"type": "array"}, "Here: [1, 2].", [1, 2]),
        ({"type": "integer"}, "7", 7),
        ({"type": "string"}, "Plain words", "Plain words"),
        (None, '{"as": "text"}', '{"as": "text"}'),
    ],
)
def test_the_value_fits_its_schema(engine, partner, says, schema, said, value):
    says(said)
    result = engine.output(ask(engine, **ASK | {"schema": schema}))
    assert result == {"value": value, "tokens": {"input": 10, "output": 3}}
    assert partner.requests[0].json["messages"][-1]["content"].endswith("It came to 19.90")


def test_the_model_has_one_chance_to_mend_its_answer(engine, partner, says):
    says('{"total": "much"}', '{"total": 1}')
    assert engine.output(ask(engine, **ASK))["tokens"] == {"input": 20, "output": 6}
    assert (
        "value.total must be of type number" in partner.requests[1].json["messages"][-1]["content"]
    )

    says("No idea")
    run = ask(engine, **ASK)
    assert (engine.kinds(run), len(partner.requests)) == (["needs_review"], 4)
    assert "did not fit, twice" in engine.story(run) and "Tokens: 20 in, 6 out" in engine.story(run)


@pytest.mark.parametrize(
    ("said", "label"),
    [
        ('{"label": "refund"}', "refund"),
        ("Delivery.", "delivery"),
        ('{"label": null}', None),
        ("None", None),
    ],
)
def test_a_label_is_one_of_those_given_or_null(engine, says, said, label):
    says(said)
    run = ask(engine, "ai.classify", text="{{ input.text }}", labels=["refund", "delivery"])
    assert engine.output(run)["label"] == label


def test_a_label_of_the_models_own_is_a_failure(engine, says):
    says('{"label": "other"}')
    run = ask(engine, "ai.classify", text="x", labels={"refund": "Wants money back"})
    assert "“other” is not one of the labels" in engine.why(run).cause


def test_the_models_connection_can_be_paused(engine, partner, says):
    pauses.pause(scope="connection:llm", actor=engine.actor)
    assert engine.status(ask(engine, **ASK)) == "waiting" and not partner.requests


def test_with_no_model_the_checker_warns_and_the_call_says_so(engine):
    assert "no-model" in " ".join(engine.findings(ask=call("ai.ask", **ASK)))
    assert "No language model is set up" in engine.why(ask(engine, **ASK)).cause


def test_a_simulation_answers_in_the_schemas_shape():
    workflow = check(
        source(ask=call("ai.ask", "out", **ASK), out=output("{{ steps.ask.value }}"))
    ).workflow
    assert simulate(workflow, {"text": "x"}, Script(workflow, {})).output == {"total": 1}


VALUE = "{{ steps.ask.value.total }}"
PAY = post("/pay", {"amount": VALUE})
TEST = {"if": "steps.ask.value.total < 100", "then": "pay", "else": "lost", "unknown": "lost"}


@pytest.mark.parametrize(
    ("warns", "more", "steps"),
    [
        (True, {}, {"pay": PAY}),
        (False, {}, {"test": TEST, "pay": PAY}),
        (False, {}, {"sign": approve(approved="pay"), "pay": PAY}),
        (False, {"expect": "result.value.total < 100"}, {"pay": PAY}),
        (False, {}, {"pay": post("/pay", {"used": "{{ steps.ask.tokens.input }}"})}),
        (
            True,
            {},
            {
                "keep": {"set": {"a": VALUE, "b": 1}, "next": "pay"},
                "pay": post("/pay", {"n": "{{ vars.a }}"}),
            },
        ),
        (
            False,
            {},
            {
                "keep": {"set": {"a": VALUE, "b": 1}, "next": "pay"},
                "pay": post("/pay", {"n": "{{ vars.b }}"}),
            },
        ),
        (
            True,
            {},
            {
                "file": call("file.write", "pay", text=VALUE, name="a"),
                "pay": post("/pay", "{{ steps.file }}"),
            },
        ),
        (
            True,
            {},
            {"each": for_each(body(pay=post("/pay", "{{ item }}")), "steps.ask.value.lines")},
        ),
        (
            True,
            {},
            {
                "wait": {"wait_for": "x", "timeout": "1h", "next": "test", "on_timeout": "pay"},
                "test": TEST,
                "pay": PAY,
            },
        ),
    ],
)
def test_the_checker_warns_when_an_answer_reaches_a_write_untested(warns, more, steps):
    report = check(source(ask=call("ai.ask", next(iter(steps)), **ASK) | more, **steps))
    assert not report.errors
    assert ("unchecked-model-value" in [each.code for each in report.findings]) == warns


def test_an_answer_that_was_cut_short_is_a_failure(engine, partner, says):
    choice = {"message": {"content": "The total is"}, "finish_reason": "length"}
    partner.script("/v1/chat/completions", (200, {"choices": [choice]}))
    assert "cut short (length)" in engine.why(ask(engine, prompt="Sum it up")).cause

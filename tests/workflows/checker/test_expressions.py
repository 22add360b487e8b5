import pytest

from tests.support.definitions import body, for_each, get, post, source
from workflows.checker import check

LINE = {
    "type": "object",
    "additionalProperties": False,
    "properties": {"price": {"type": "string"}},
}
SCHEMA = {
    "properties": {"lines": {"type": "array", "items": LINE}, "n": {"type": ["integer", "null"]}}
}


def findings(top=None, **steps):
    report = check(source(top={"input": SCHEMA} | (top or {}), **steps))
    return [
        (each.severity, f"{each.message} {each.fix}")
        for each in report.findings
        if each.code != "unreachable"
    ]


def out(expression):
    return {"end": "succeeded", "output": f"{{{{ {expression} }}}}"}


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (out("summ([1])"), "Did you mean `sum`?"),
        (out("fixed(1)"), "Did you mean `fixed(x, places)`"),
        (out("[l.price * 2 for l in input.lines]"), "Did you mean `number(l.price)`?"),
        (out("sum([l.price for l in input.lines])"), "Did you mean `number(l.price)`?"),
        (out("input.lines[-1].price + 1"), "is text, but a number is needed"),
        (out("upper(input.n + 1)"), "Did you mean `text(input.n + 1)`?"),
        (out("matches('a', '[')"), "is not a pattern"),
        (out("date(now(), 'Europe/Pari')"), "Did you mean 'Europe/Paris'?"),
        (out("to_minor(1, 'USDD')"), "Did you mean 'USD'?"),
        (out("[line.price for l in input.lines]"), "must start with"),
        (out("[l.prise for l in input.lines]"), "Did you mean `price`?"),
        (out("add_days(now(), 1)"), "Write date(now(), ZONE)"),
        (out("plus(now(), 60)"), "like '60s'"),
        (out("failures.done.message"), "no step runs after"),
        (out("run.webhook.headers['X-Topic']"), "Did you mean `x-topic`?"),
        (for_each(body(a=out("item")), "input.n + 1"), "but a list is needed"),
        ({"wait": "{{ input.n * 2 }}", "next": "done"}, "but text is needed"),
        ({"wait_until": "tomorrow", "next": "done"}, "must be a time"),
        (get("/", owner="{{ input.team }}"), "not filled in under `owner`"),
        (get("/", timeout="{{ input.n }}s"), "not filled in under `timeout`"),
        ({"end": "succeeded", "quiet": True}, "only with `end: failed`"),
    ],
)
def test_errors(step, words):
    ((severity, said),) = findings(a=step)
    assert severity == "error" and words in said


@pytest.mark.parametrize(
    "expression",
    [
        "(input.n ?? 0) + input.other",
        "[number(l.price) for l in input.lines]",
        "input.n + 1",
        "upper(input.other ?? 1)",
    ],
)
def test_what_may_work_is_not_refused(expression):
    assert findings(a=out(expression)) == []


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (out("input.n-1 ?? 0"), "A minus needs spaces"),
        (post("/", '{"n": {{ input.n }}, }', idempotent=True), "one quoted string"),
        (
            get("/") | {"with": {"connection": "c", "query": {"q": "{{ url_encode(input.q) }}"}}},
            "encoded twice",
        ),
    ],
)
def test_warnings(step, words):
    ((severity, said),) = findings(a=step)
    assert severity == "warning" and words in said


def test_a_comparison_that_is_always_unknown_only_warns():
    step = {"if": "input.lines[0].price > 5", "then": "done", "else": "lost", "unknown": "lost"}
    ((severity, said),) = findings(a=step)
    assert severity == "warning" and "number(input.lines[0].price)" in said


@pytest.mark.parametrize(("onward", "count"), [("done", 1), ("report", 0)])
def test_reading_the_result_of_a_call_that_can_only_have_failed_warns(onward, count):
    found = findings(pay=get("/", on_failure="report", next=onward), report=out("steps.pay.status"))
    assert [(severity, "`failures.pay.status`?" in said) for severity, said in found] == [
        ("warning", True)
    ] * count


@pytest.mark.parametrize(
    ("trigger", "words"),
    [
        ({"scheme": "strpe"}, "Did you mean `stripe`?"),
        ({"scheme": {"hmac": {"header": "X", "algorithm": "md5"}}}, "cannot be `md5`"),
        ({"scheme": {"token": {"header": "X", "query": "t"}}}, "exactly one of"),
        ({"when": "vars.x = 1"}, "only `input` and `run.webhook`"),
        ({"id": "input.id"}, "is fixed"),
        ({"event": {"name": "{{ input.type }}"}}, "fixed text"),
    ],
)
def test_faults_in_a_webhook(trigger, words):
    ((severity, said),) = findings({"triggers": [{"webhook": "in"} | trigger]}, a=out("1"))
    assert severity == "error" and words in said

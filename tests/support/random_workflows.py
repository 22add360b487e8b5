"""Random workflows, most of them unsound, and random faults to meet them."""

from tests.support.definitions import (
    approve,
    ask,
    body,
    for_each,
    get,
    lookup,
    parallel,
    post,
    source,
    undo,
    wait_for,
)
from workflows.checker import check
from workflows.simulation.script import choices

DURATIONS = ["1s", "45s", "10m", "3h", "2d"]


def sound_workflows(chance, count, *, at_once=3):
    """With `at_once=1`, branches take turns, so that a run has only one possible order."""
    while count:
        text = _workflow(chance, at_once)
        if (report := check(text)).workflow:
            count -= 1
            yield text, report


def random_script(chance, workflow):
    given = chance.choice([{"n": 1}, {"n": 9}, {"n": "9"}, {}])
    given["items"] = [1, 2, 2][: chance.randint(0, 3)]
    script = {
        key: chance.choices(answers, k=chance.randint(1, 4))
        for key, answers in choices(workflow).items()
        if chance.random() < 0.9
    }
    return given, script


def _workflow(chance, at_once):
    top = {"input": {"properties": {"items": {"maxItems": 3}}}}
    top |= {"deadline": chance.choice(DURATIONS)} if chance.random() < 0.15 else {}
    return source(top=top, **_steps(chance, "s", 6, at_once))


def _steps(chance, prefix, most, at_once):
    names = [f"{prefix}{number}" for number in range(chance.randint(1, most))]
    steps = {}
    for index, name in enumerate(names):
        ahead = [*names[index + 1 : index + 3] * 3, "done", "lost"]

        def target(ahead=ahead):
            return chance.choice(names if chance.random() < 0.25 else ahead)

        nests = len(prefix) < 5 and chance.random() < 0.25
        steps[name] = _fan(chance, name, target, at_once) if nests else _step(chance, name, target)
        if chance.random() < 0.45:
            within = chance.choice(DURATIONS)
            steps[name]["limit"] = {
                "visits": chance.randint(1, 4),
                "within": within,
                "then": target(),
            }
    return steps


def _fan(chance, name, target, at_once):
    def inner(letter):
        return body(**_steps(chance, f"{name}{letter}", 2, at_once))

    shared = {
        "next": target(),
        "on_failure": chance.choice(["review", "escalate", target()]),
        "concurrency": chance.randint(1, at_once),
    }
    if chance.random() < 0.5:
        return for_each(inner("e"), **shared)
    return parallel({letter: inner(letter) for letter in "ab"}, **shared)


def _step(chance, name, target):
    ways = {"else": target(), "unknown": target()}
    match chance.choice(
        ["if", "switch", "set", "wait", "block", "approve", "event", *["call"] * 5]
    ):
        case "event":
            timeout = chance.choice(DURATIONS)
            return wait_for(name, timeout=timeout, next=target(), on_timeout=target())
        case "if":
            return {"if": "input.n > 3", "then": target(), **ways}
        case "switch":
            return {
                "switch": [{"when": f"input.n = {n}", "then": target()} for n in (1, 9)],
                **ways,
            }
        case "set":
            return {"set": {"x": chance.choice([1, 2, "{{ input.n }}"])}, "next": target()}
        case "wait":
            return {"wait": chance.choice(DURATIONS), "next": target()}
        case "block":
            return ask(next=target())
        case "approve":
            ways = {way: target() for way in ("approved", "rejected", "on_timeout")}
            return approve(timeout=chance.choice(DURATIONS), **ways)
    return _call(chance, name, target)


def _call(chance, name, target):
    step = chance.choice([get, post, post])(f"/{name}", next=target())
    options = {
        "retry": {
            "attempts": chance.randint(1, 4),
            "delay": chance.choice(DURATIONS[:3]),
            "backoff": chance.choice([1, 2, 10]),
            "within": chance.choice(DURATIONS),
        },
        "timeout": chance.choice(DURATIONS[:3]),
        "on_failure": chance.choice(["review", "escalate", target()]),
        "fallback": [
            {"call": "http", "with": chance.choice([get, post])(f"/{name}.fallback")["with"]}
        ],
        "undo": undo(f"/{name}.undo", retry={"attempts": chance.randint(1, 2)}),
    }
    if "method" in step["with"]:
        verify = lookup(f"/{name}.verify", after=chance.choice(DURATIONS))
        options |= {"idempotent": True, "verify": verify, "key": name}
    return step | {key: value for key, value in options.items() if chance.random() < 0.45}

"""Random workflows, most of them unsound, and random faults to meet them."""

from tests.support.definitions import approve, ask, get, lookup, post, source
from workflows.checker import check
from workflows.script import choices

DURATIONS = ["1s", "45s", "10m", "3h", "2d"]


def sound_workflows(chance, count):
    while count:
        text = _workflow(chance)
        if (report := check(text)).workflow:
            count -= 1
            yield text, report


def random_script(chance, workflow):
    given = chance.choice([{"n": 1}, {"n": 9}, {"n": "9"}, {}])
    script = {
        key: chance.choices(answers, k=chance.randint(1, 4))
        for key, answers in choices(workflow).items()
        if chance.random() < 0.9
    }
    return given, script


def _workflow(chance):
    names = [f"s{number}" for number in range(chance.randint(1, 6))]
    steps = {}
    for index, name in enumerate(names):
        ahead = [*names[index + 1 : index + 3] * 3, "done", "lost"]

        def target(ahead=ahead):
            return chance.choice(names if chance.random() < 0.25 else ahead)

        steps[name] = _step(chance, name, target)
        if chance.random() < 0.45:
            within = chance.choice(DURATIONS)
            steps[name]["limit"] = {
                "visits": chance.randint(1, 4),
                "within": within,
                "then": target(),
            }
    top = {"deadline": chance.choice(DURATIONS)} if chance.random() < 0.15 else None
    return source(top=top, **steps)


def _step(chance, name, target):
    ways = {"else": target(), "unknown": target()}
    match chance.choice(["if", "switch", "set", "wait", "block", "approve", *["call"] * 4]):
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
    }
    if "method" in step["with"]:
        verify = lookup(f"/{name}.verify", after=chance.choice(DURATIONS))
        options |= {"idempotent": True, "verify": verify, "key": name}
    return step | {key: value for key, value in options.items() if chance.random() < 0.45}

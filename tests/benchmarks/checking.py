"""Times `workflow check`, start-up included, on a file of 2,000 steps in each format."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.workflows.foreign.files import element, export, holds, machine, node, process, task

STEPS, RUNS = 2000, 5


def files():
    """Polling loops of three steps, one after another, so that every rule has work."""
    own, n8n, states, elements, flows = {}, {}, {}, [], []
    for n in range((STEPS - 2) // 3):
        get, test, pause = f"get{n}", f"test{n}", f"pause{n}"
        after = f"get{n + 1}" if n + 1 < (STEPS - 2) // 3 else "done"
        own[get] = {"call": "http", "with": {"connection": "partner"}, "next": test}
        own[test] = {"if": f"steps.{get}.body.ok", "then": after, "else": pause, "unknown": pause}
        own[pause] = {"wait": "1m", "next": get}
        n8n[get], n8n[pause] = node("httpRequest", test), node("wait", get)
        n8n[test] = node(
            "if", after, pause, version=2, conditions=holds("$json.status", "equals", "done")
        )
        rules = [{"Variable": "$.status", "StringEquals": "done", "Next": after}]
        states[get], states[test] = (
            task(to=test),
            {"Type": "Choice", "Choices": rules, "Default": pause},
        )
        states[pause] = {"Type": "Wait", "Seconds": 60, "Next": get}
        elements += [element("serviceTask", get), element("exclusiveGateway", test)]
        elements += [element("intermediateCatchEvent", pause, event="timer")]
        flows += [f"{get}>{test} {test}>{after}:${{ok}} {test}>{pause} {pause}>{get}"]
    ends = [element("startEvent", "s"), element("endEvent", "done")]
    steps = own | {"done": {"end": "succeeded"}}
    return {
        "ours": json.dumps({"name": "long", "owner": "ops", "start": "get0", "steps": steps}),
        "n8n": json.dumps(export(**n8n)),
        "Step Functions": json.dumps(machine(**states, done={"Type": "Succeed"})),
        "BPMN": process([*ends, *elements], " ".join(["s>get0", *flows])),
    }


def seconds(*paths):
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "manage.py", "workflow", "check", *paths],
            capture_output=True,
            text=True,
        )
        times.append(time.perf_counter() - began)
    return f"{statistics.median(times):.2f} s. {done.stdout.splitlines()[-1]}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files().items():
            (path := Path(folder, "file")).write_text(text)
            print(f"{name}: {seconds(path)}")
    if sys.argv[1:]:
        print(f"Your files: {seconds(*sys.argv[1:])}")


if __name__ == "__main__":
    main()

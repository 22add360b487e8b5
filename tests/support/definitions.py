"""Short ways to write workflows in tests."""

import json


def source(name="flow", *, top=None, **steps):
    """The first step is the start. `done` and `lost` are the two ends."""
    ends = {"done": {"end": "succeeded"}, "lost": {"end": "failed"}}
    workflow = {"name": name, "owner": "ops", "start": next(iter(steps)), "steps": steps | ends}
    return json.dumps(workflow | (top or {}), indent=1)


def get(path, **more):
    return {"call": "http", "with": {"connection": "partner", "path": path}, "next": "done"} | more


def post(path, body=None, **more):
    arguments = {"connection": "partner", "method": "POST", "path": path, "body": body or {"n": 1}}
    return {"call": "http", "with": arguments, "next": "done"} | more


def lookup(path="/list", **more):
    arguments = {"connection": "partner", "path": path}
    return {"call": "http", "with": arguments, "found": "result.body.items is not empty"} | more


def ask(text="Needs a person", **more):
    return {"block": text, "next": "done"} | more


def approve(**more):
    ways = {"approved": "done", "rejected": "lost", "on_timeout": "lost"}
    return {"approve": "Pay it?", "timeout": "1d", **ways} | more


def body(**steps):
    """Like a workflow, it has the ends `done` and `lost`."""
    ends = {"done": {"end": "succeeded"}, "lost": {"end": "failed"}}
    return {"start": next(iter(steps)), "steps": ends | steps}


def parallel(branches, **more):
    return {"parallel": branches, "next": "done"} | more


def for_each(do, items="input.items", **more):
    return {"for_each": items, "do": do, "next": "done"} | more


def child(name, given=None, **more):
    return {"call": "workflow", "with": {"name": name, "input": given or {}}, "next": "done"} | more


def wait_for(event="paid", **more):
    return {"wait_for": event, "timeout": "1h", "next": "done", "on_timeout": "lost"} | more


def undo(path, body=None, **more):
    return {"call": "http", "with": post(path, body)["with"]} | more


def call(action, then="done", **arguments):
    return {"call": action, "with": arguments, "next": then}


def request(method, path, then="done", **arguments):
    return call("http", then, connection="partner", method=method, path=path, **arguments)


def output(value):
    return {"end": "succeeded", "output": value}

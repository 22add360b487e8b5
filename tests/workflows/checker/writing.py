"""Short ways to write a workflow for a test."""

from workflows.checker import check

READ = "call: http, with: {connection: partner}"
WRITE = "call: http, with: {connection: partner, method: POST}"
FIRST_STEP_LINE = 5


def source(*steps, top=""):
    """It starts at `a`, and has an end named `done`."""
    lines = "".join(f"  {step}\n" for step in (*steps, "done: {end: succeeded}"))
    return f"name: test\nowner: ops\nstart: a\nsteps:\n{lines}{top}"


def limit(visits, then="done", within="30d"):
    return f"limit: {{visits: {visits}, within: {within}, then: {then}}}"


def errors(*steps, top=""):
    return sorted((each.code, each.step) for each in check(source(*steps, top=top)).errors)


def warnings(code, *steps, top=""):
    findings = check(source(*steps, top=top)).findings
    return [each.step for each in findings if (each.severity, each.code) == ("warning", code)]

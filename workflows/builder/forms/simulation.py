"""The form that chooses a simulation's faults, and the script that comes of it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from orchestration.core.errors import Invalid
from workflows.builder.sheet import Sheet
from workflows.graph import Trace
from workflows.language import form_fields, typed_values
from workflows.language.definition import Step, Workflow
from workflows.language.form_fields import Field, Group, Part, Typing
from workflows.language.paths import apply_patch, path_to, split
from workflows.language.steps.call import Call
from workflows.language.steps.fan_out import Fan
from workflows.simulation.script import TAKE_VALUES, Script, choices
from workflows.simulation.simulator import Simulation

# A choice is the answers to give in turn, joined by spaces. The last repeats.
_CHOICES = {
    "ok": "Succeeds",
    "transient ok": "Fails once, then succeeds",
    "transient": "Stays unavailable",
    "persistent ok": "Is refused once, then succeeds",
    "persistent": "Is refused every time",
    "unknown ok": "Times out once, with no answer",
    "unknown": "Times out every time",
    "absent": "Finds nothing",
    "found": "Finds that it went through",
    "retry": "Correct it and retry",
    "close": "Close it as failed",
    "applied": "Say that it went through",
    "not_applied": "Say that it did not",
    "resume": "Resume",
    "cancel": "Cancel the run",
    "approved": "Approve",
    "rejected": "Reject",
    "answered": "Answer",
    "event": "The event comes",
    "timeout": "The time runs out",
}
_QUESTIONS = {
    "fallback": "Its fallbacks",
    "verify": "Its look-up",
    "review": "If it needs a review",
    "outcome": "If its outcome is unknown",
}
_DATA_OF = {"ok": "steps", "event": "steps", "persistent": "failures", "transient": "failures"}
PathsRead = dict[tuple[str, str], set[str]]  # by root and step
_WITHOUT_A_PERSON = ("ok", "absent", "event")


def script_form(sheet: Sheet, workflow: Workflow, typing: Typing) -> tuple[Group, Script]:
    form, allowed = Part(typing, {}, prefix="script"), choices(workflow)
    script: dict[str, list[Any]] = {}
    read = _results_read(sheet)
    steps = {step.id: step for _, step in workflow.every_step()}
    for number, step in enumerate(
        each for each in steps.values() if each.id in allowed or isinstance(each, Fan)
    ):
        part = form.within(Group(label=step.id, style="boxed"), str(number), {})
        answers = []
        if step.id in allowed:
            answers = _answers(part, "answer", "What happens", allowed[step.id])
            script[step.id] = [_with_data(word, part, step, read) for word in answers]
        for aspect in _aspects(step) if answers != ["ok"] else ():
            key = f"{step.id}.{aspect}"
            script[key] = list(_answers(part, aspect, _QUESTIONS[aspect], allowed[key]))
    return form.group, Script(workflow, script)


def _with_data(word: str, part: Part, step: Step, read: PathsRead) -> Any:
    if word == "resume":
        form_fields.pairs(part, "patch", Group(), noun="a correction", of_paths=True)
    if word in TAKE_VALUES:
        fields = {each for each in read["steps", step.id] if "values" in split(each)[2:-1]}
        typed = _result(part, step, "steps", fields)
        return {word: typed["values"]} if typed else word
    root = _DATA_OF.get(word)
    given = _result(part, step, root, read[root, step.id]) if root else part.get("patch")
    return word if given is None else {word: given}


def _aspects(step: Step) -> Iterator[str]:
    if isinstance(step, Call):
        yield from (["fallback"] if step.fallbacks else []) + (["verify"] if step.verify else [])
        yield "outcome"
    if isinstance(step, Call | Fan) and step.on_failure == "review":
        yield "review"


def _answers(part: Part, key: str, label: str, allowed: tuple[str, ...]) -> list[str]:
    options = [
        (each, words) for each, words in _CHOICES.items() if set(each.split()) <= set(allowed)
    ]
    usual = next((each for each in _WITHOUT_A_PERSON if each in allowed), "")
    options = sorted(options, key=lambda option: option[0] != usual)
    options = options if usual else [("", "Nobody answers"), *options]
    asked = Field(label=label, widget="select", options=options, reshapes=key == "answer")
    typed = part.ask(key, asked, usual)
    return typed.split() if typed in dict(options) else []


def _result(part: Part, step: Step, root: str, read: set[str]) -> Any:
    """A field for each part of the step's result, or of its failure, that the workflow reads."""
    patch = {}
    for number, path in enumerate(sorted(read)):
        asked = Field(label=path, placeholder="Missing")
        if typed := part.ask(f"{'result' if root == 'steps' else 'failure'}{number}", asked):
            with part.blaming(asked):
                patch[path] = typed_values.read_value(typed)
                apply_patch({}, patch)
    try:
        return apply_patch({}, patch)[root][step.id] if patch else None
    except Invalid:
        return None  # the field that clashes has the error


def _results_read(sheet: Sheet) -> PathsRead:
    read: PathsRead = defaultdict(set)
    for reference in sheet.outline.references:
        root, *rest = split(reference.text)
        is_response = root == "failures" and rest[1:2] in (["status"], ["body"])
        if (root == "steps" and rest) or is_response:
            read[str(root), str(rest[0])].add(path_to(root, *rest))
        elif root == "result" and reference.step and reference.at[-1] == "expect":
            read["steps", reference.step].add(path_to("steps", reference.step, *rest))
    return read


def trace_of(result: Simulation) -> Trace:
    notes = [note for _, note in result.timeline if note.step]
    visits = Counter(note.scope + note.step for note in notes if note.enters)
    edges = {(note.scope + note.step, note.exit) for note in notes if note.exit}
    stop = next((note.step for note in reversed(notes) if not note.scope), None)
    is_inside = notes and notes[-1].scope and result.status == "blocked"
    inside = {notes[-1].scope + notes[-1].step: result.status} if is_inside else {}
    return Trace(visits=visits, edges=edges, stop=stop, status=result.status, inside=inside)

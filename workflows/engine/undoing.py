"""Prepares undos as calls succeed, and words what came of them. Pure, like the machine."""

from collections.abc import Mapping, Sequence
from typing import Any

from workflows.engine.cursor import Cursor, Ending, Problem, Question
from workflows.engine.needs import Undo
from workflows.engine.position import Position
from workflows.language.definition import Call
from workflows.language.paths import MISSING, lookup, split
from workflows.language.templates import paths_in

MOST_LISTED = 20
NOT_RUN = "It was not run."


def prepare(
    at: Position, step: Call, write: tuple[str, str] | None, *, in_case: bool = False
) -> None:
    assert step.undo is not None
    undo = step.undo.steps[step.undo.start]
    assert isinstance(undo, Call) and at.cursor.call is not None
    cursor = Cursor(
        step=undo.id,
        scope=step.undo.scope,
        label=at.cursor.label,
        owner=step.owner or at.cursor.owner,
        path=f"{at.cursor.path}{at.cursor.call.visit}.",
        in_case=in_case,
    )
    at.undos.append(Undo(cursor, _snapshot(at.data, _paths_read(undo)), write))


def _paths_read(undo: Call) -> list[str]:
    requests = [undo.request, *([undo.verify.request] if undo.verify else [])]
    conditions = [undo.request.expect, undo.verify.found if undo.verify else None]
    return [
        *paths_in([dict(request.arguments) for request in requests]),
        *(path for condition in conditions if condition for path in condition.paths),
    ]


def _snapshot(data: Mapping[str, Any], paths: Sequence[str]) -> dict[str, Any]:
    """Only what those paths read. A list's items are kept under their numbers."""
    kept: dict[str, Any] = {"input": {}, "vars": {}, "steps": {}}
    if "item" in data:
        kept["item"] = {}
    places = {tuple(map(str, split(path))): lookup(data, path) for path in paths}
    for place, value in places.items():
        inside_another = any(place[:length] in places for length in range(1, len(place)))
        if value is not MISSING and place[0] != "run" and not inside_another:
            holder = kept
            for segment in place[:-1]:
                holder = holder.setdefault(segment, {})
            holder[place[-1]] = value
    return kept


def name_of(cursor: Cursor) -> str:
    return ", ".join(filter(None, [cursor.step, cursor.label]))


def concluded(
    ending: Ending, workflow: str, *, undone: int, left: int, reasons: Sequence[tuple[str, str]]
) -> Ending:
    """The run's last word. `reasons` says why each of the first few that are `left` stands."""
    cause = f"{ending.cause} Undone: {undone:,} of {undone + left:,}."
    escalation = ending.escalation
    if left:
        standing = {f"{number}. {name}": why for number, (name, why) in enumerate(reasons, 1)}
        earlier = escalation or Question(problem=Problem.UNDO_FAILED, cause="")
        escalation = earlier.with_facts(standing).model_copy(
            update={
                "problem": Problem.UNDO_FAILED,
                "cause": f"{cause} The rest could not be undone.",
                "group_title": f"Runs of {workflow} could not be undone",
            }
        )
    elif escalation:
        escalation = escalation.with_facts({"Undone": f"{undone:,}"})
    return ending.model_copy(update={"cause": cause, "escalation": escalation})

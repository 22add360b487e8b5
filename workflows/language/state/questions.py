"""Writes the explanation and evidence that a person sees when a run needs their help."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from orchestration.core.util.durations import format_duration
from orchestration.core.util.values import MEGABYTE
from orchestration.core.util.words import describe
from workflows.language.definition import MAX_DEPTH, STEP_BUDGET
from workflows.language.expressions.values import Unknown
from workflows.language.paths import MISSING, PATCHABLE_ROOTS, lookup
from workflows.language.state.cursor import (
    Cursor,
    Ending,
    Problem,
    Question,
)
from workflows.language.state.position import MAX_DATA_BYTES, Position
from workflows.language.templates import paths_in

_LARGEST_SHOWN = 5
MOST_UNDOS_LISTED = 20
UNDO_NOT_RUN = "It was not run."


def values_seen(seen: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Short values are kept as they were; long ones only in words."""
    rows = []
    for path, value in seen.items():
        row = {"path": path, "missing": value is MISSING}
        row["shown"] = "missing" if value is MISSING else describe(value)
        short = not isinstance(value, str | list | dict) or len(json.dumps(value)) < 200
        if value is not MISSING and short:
            row["value"] = value
        rows.append(row)
    return rows


def values_at(at: Position, paths: Iterable[str]) -> list[dict[str, Any]]:
    return values_seen({path: lookup(at.data, path) for path in paths})


def place_of(at: Position) -> str:
    return f"“{at.cursor.step}” in {at.workflow.name}"


def utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def no_value(at: Position, unknown: Unknown) -> Question:
    if unknown.is_missing:
        return missing_data(at, unknown.paths)
    return Question(
        problem=Problem.UNKNOWN_VALUE,
        cause=f"The step “{at.cursor.step}” cannot work out a value: {unknown.sentence}",
        evidence={"values": values_at(at, unknown.paths)},
        group_title=f"Runs cannot work out a value at {place_of(at)}",
        paths=list(unknown.paths),
        resume_at=at.cursor.phase,
    )


def unknown_team(at: Position, slug: str, paths: Iterable[str]) -> Question:
    read = list(paths)
    return Question(
        problem=Problem.UNKNOWN_TEAM,
        cause=f"The step “{at.cursor.step}” is for the team {describe(slug)}, which does not "
        "exist. Nobody has been asked.",
        evidence={"values": values_at(at, read)},
        group_title=f"Runs name a team that does not exist at {place_of(at)}",
        paths=read,
        needs_change=False,
    )


def wait_too_long(at: Position, template: str, ends_at: datetime) -> Question:
    assert at.deadline_at is not None
    paths = list(paths_in(template))
    return Question(
        problem=Problem.WAIT_TOO_LONG,
        cause=f"The step “{at.cursor.step}” would wait until {utc(ends_at)}, which is past the "
        f"run's deadline of {utc(at.deadline_at)}.",
        evidence={"values": values_at(at, paths), "facts": {"Computed from": template}},
        group_title=f"Runs would wait past their deadline at {place_of(at)}",
        paths=paths,
    )


def missing_data(at: Position, paths: Iterable[str]) -> Question:
    wanted = list(paths)
    return Question(
        problem=Problem.MISSING_DATA,
        cause=f"The step “{at.cursor.step}” needs {', '.join(wanted)}, which the run lacks.",
        evidence={"values": values_at(at, wanted)},
        group_title=f"Runs lack data for {place_of(at)}",
        paths=wanted,
        resume_at=at.cursor.phase,
    )


def data_too_large(at: Position, detail: str = "") -> Question:
    sizes = {
        f"{root}.{name}": len(json.dumps(value))
        for root in PATCHABLE_ROOTS
        for name, value in at.data.get(root, {}).items()
    }
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_LARGEST_SHOWN]
    too_much = f"The run's data passes the limit of {MAX_DATA_BYTES // MEGABYTE} MB."
    return Question(
        problem=Problem.DATA_TOO_LARGE,
        cause=f"The step “{at.cursor.step}” cannot run. {detail or too_much}",
        evidence={"facts": {path: f"{sizes[path] / 1024:,.0f} KB" for path in largest}},
        group_title=f"Runs hold too much data at {place_of(at)}",
        paths=largest,
        resume_at=at.cursor.phase,
    )


def too_deep(at: Position) -> Question:
    return Question(
        problem=Problem.RUNAWAY,
        cause=f"The step “{at.cursor.step}” would nest child runs deeper than the limit of "
        f"{MAX_DEPTH}. The workflow may be calling itself with no end.",
        group_title=f"Child runs nest too deeply at {place_of(at)}",
    )


def over_budget(workflow_name: str) -> Question:
    return Question(
        problem=Problem.RUNAWAY,
        cause=f"The run and its child runs have reached the limit of {STEP_BUDGET:,} steps.",
        group_title=f"Runs of {workflow_name} take too many steps",
    )


def deadline(workflow_name: str, step: str, allowed: timedelta, waiting_for: str) -> Question:
    return Question(
        problem=Problem.DEADLINE,
        cause=f"The run was at “{step}” when its deadline of {format_duration(allowed)} passed.",
        evidence={"facts": {"Last entry in its history": waiting_for}},
        group_title=f"Runs of {workflow_name} passed their deadline",
    )


def doubt_title(target: str) -> str:
    """The inbox groups by this text."""
    return f"Writes to {target} may have gone through"


def name_of_undo(cursor: Cursor) -> str:
    return ", ".join(filter(None, [cursor.step, cursor.label]))


def ending_after_undos(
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

"""Puts into words why a run needs a person, with the evidence."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from orchestration.core.outcomes import Blame, outage_title
from orchestration.core.util.durations import format_duration
from orchestration.core.util.values import MEGABYTE
from orchestration.core.util.words import describe, shorten
from workflows.engine import requests
from workflows.engine.cursor import CallProgress, Phase, Problem, Question, with_facts
from workflows.engine.needs import Send
from workflows.engine.position import MAX_DATA_BYTES, Position
from workflows.language.definition import (
    MAX_DEPTH,
    MAX_ITEMS,
    STEP_BUDGET,
    Approve,
    Block,
    Call,
    End,
    Request,
)
from workflows.language.expressions.expression import Expression
from workflows.language.expressions.values import Unknown
from workflows.language.paths import MISSING, PATCHABLE_ROOTS, lookup
from workflows.language.templates import paths_in

_LARGEST_SHOWN = 5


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


def _read(at: Position, paths: Iterable[str]) -> list[dict[str, Any]]:
    return values_seen({path: lookup(at.data, path) for path in paths})


def _place(at: Position) -> str:
    return f"“{at.cursor.step}” in {at.workflow.name}"


def block(at: Position, step: Block) -> Question:
    choice = at.cursor.last_choice
    if step.limit:
        count = f"{at.cursor.visits[step.id].count} of {step.limit.visits}"
        tries = {"Stop": f"{count}. After the last, the run goes to “{step.limit.then}” instead."}
        choice = with_facts(choice, tries)
    return Question(
        problem=Problem.BLOCK,
        cause=at.render_message(step.text) or f"Stopped at {step.id}.",
        evidence=choice,
        group_title=f"Runs are blocked at {_place(at)}",
        paths=[row["path"] for row in choice.get("values", [])],
    )


def utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def approval(at: Position, step: Approve, text: str, until: datetime) -> Question:
    expires = f"{until:%Y-%m-%d %H:%M %Z}, and then the run goes to {step.on_timeout}"
    facts = {"Times out": expires}
    if step.four_eyes:
        facts["Four eyes"] = "Whoever started this run, or changed its data, cannot approve it."
    return Question(
        problem=Problem.APPROVAL,
        cause=text.strip() or f"Approve {step.id}?",
        evidence=at.cursor.last_choice | {"values": _read(at, paths_in(step.text)), "facts": facts},
    )


def no_value(at: Position, unknown: Unknown) -> Question:
    if unknown.is_missing:
        return missing_data(at, unknown.paths)
    return Question(
        problem=Problem.UNKNOWN_VALUE,
        cause=f"The step “{at.cursor.step}” cannot work out a value: {unknown.sentence}",
        evidence={"values": _read(at, unknown.paths)},
        group_title=f"Runs cannot work out a value at {_place(at)}",
        paths=list(unknown.paths),
        resume_at=at.cursor.phase,
    )


def wait_too_long(at: Position, template: str, ends_at: datetime) -> Question:
    assert at.deadline_at is not None
    paths = list(paths_in(template))
    return Question(
        problem=Problem.WAIT_TOO_LONG,
        cause=f"The step “{at.cursor.step}” would wait until {utc(ends_at)}, which is past the "
        f"run's deadline of {utc(at.deadline_at)}.",
        evidence={"values": _read(at, paths), "facts": {"Computed from": template}},
        group_title=f"Runs would wait past their deadline at {_place(at)}",
        paths=paths,
    )


def ended_as_failed(at: Position, step: End, cause: str) -> Question:
    evidence = at.cursor.last_choice if step.escalate else {}
    title = f"Runs end as failed at {_place(at)}"
    return Question(
        problem=Problem.ENDED_AS_FAILED, cause=cause, evidence=evidence, group_title=title
    )


def missing_data(at: Position, paths: Iterable[str]) -> Question:
    wanted = list(paths)
    return Question(
        problem=Problem.MISSING_DATA,
        cause=f"The step “{at.cursor.step}” needs {', '.join(wanted)}, which the run lacks.",
        evidence={"values": _read(at, wanted)},
        group_title=f"Runs lack data for {_place(at)}",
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
        group_title=f"Runs hold too much data at {_place(at)}",
        paths=largest,
        resume_at=at.cursor.phase,
    )


def bad_list(at: Position, items: Expression, value: Any) -> Question:
    problem = (
        f"has {len(value):,} items, more than the limit of {MAX_ITEMS:,}"
        if isinstance(value, list)
        else f"is {describe(value)}, not a list"
    )
    return Question(
        problem=Problem.BAD_LIST,
        cause=f"The step “{at.cursor.step}” cannot run: {shorten(items.text)} {problem}.",
        evidence={"values": _read(at, items.paths)},
        group_title=f"Runs have no usable list at {_place(at)}",
        paths=list(items.paths),
        resume_at=Phase.FORK,
    )


def fan_failed(at: Position, problem: Problem, cause: str, paths: list[str]) -> Question:
    progress = at.cursor.fan
    assert progress is not None
    facts = {"Its review's rerun": "repeats only what did not succeed, and no write that was made"}
    if progress.correction:
        facts = {"First failure": progress.first_failure, "Correction": progress.correction}
    return Question(
        problem=problem,
        cause=cause,
        evidence={"values": _read(at, paths), "facts": facts},
        group_title=f"{_place(at)} is failing",
        paths=paths,
    )


def too_deep(at: Position) -> Question:
    return Question(
        problem=Problem.RUNAWAY,
        cause=f"The step “{at.cursor.step}” would nest child runs deeper than the limit of "
        f"{MAX_DEPTH}. The workflow may be calling itself with no end.",
        group_title=f"Child runs nest too deeply at {_place(at)}",
    )


def over_budget(workflow_name: str) -> Question:
    return Question(
        problem=Problem.RUNAWAY,
        cause=f"The run and its child runs have reached the limit of {STEP_BUDGET:,} steps.",
        group_title=f"Runs of {workflow_name} take too many steps",
    )


def key_conflict(at: Position, request: Request, key: str, other: str) -> Question:
    paths = list(paths_in(dict(request.arguments)))
    return Question(
        problem=Problem.KEY_CONFLICT,
        cause=f"The key “{key}” was already used by {other} for a different request. "
        "Nothing was sent.",
        evidence={"values": _read(at, paths), "facts": {"Key": key, "First used by": other}},
        group_title=f"Runs reuse a key at {_place(at)}",
        paths=paths,
        resume_at=Phase.SEND,
    )


def call_trouble(
    at: Position, problem: Problem, request: Request, progress: CallProgress, send: Send
) -> Question:
    error, target = progress.last_error, send.request.target
    keyed = send.key is not None and isinstance(at.step, Call) and at.step.key is not None
    step = f"The step “{at.cursor.step}”" + f", for {send.key}," * keyed
    if problem is Problem.UNKNOWN_OUTCOME:
        cause = f"{step} sent a write to {target}, and it may have gone through. {error}."
        title = doubt_title(target)
    elif progress.correction:
        cause = f"{step} failed again after its one review. {error}."
        title = f"{_place(at)} failed again after a review"
    else:
        cause = f"{step} failed. {error}."
        title = f"{_place(at)} is failing for some items"
    if progress.blame in (Blame.SERVICE, Blame.CREDIT) and request.connection:
        title = outage_title(request.connection)
    paths = list(paths_in(dict(request.arguments)))
    facts = {"Request": requests.describe(send.request)}
    if progress.correction:
        facts["Correction"] = progress.correction
    evidence: dict[str, Any] = {
        "attempts": progress.log,
        "values": _read(at, paths),
        "facts": facts,
    }
    if keyed:
        evidence["write"] = {"connection": target, "key": send.key}
    return Question(problem=problem, cause=cause, evidence=evidence, group_title=title, paths=paths)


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

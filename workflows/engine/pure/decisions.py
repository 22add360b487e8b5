"""Applies a person's answer, and any patch to the data, to a run that was waiting for it."""

from collections.abc import Mapping, Sequence
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util.exact_json import fingerprint
from orchestration.core.util.values import require_storable, size_exceeds
from orchestration.core.util.words import describe, shorten
from workflows.language.paths import MISSING, PATCHABLE_ROOTS, apply_patch, lookup
from workflows.language.state.cursor import Ending, Problem, Question
from workflows.language.state.position import MAX_DATA_BYTES, Position
from workflows.language.steps.base import Answer, as_kind

_ABOUT_VALUES = (Problem.MISSING_DATA, Problem.UNKNOWN_VALUE, Problem.WAIT_TOO_LONG)


def decide(
    at: Position,
    action: str,
    *,
    by: str,
    note: str = "",
    patch: Mapping[str, Any] | None = None,
    values: Mapping[str, Any] | None = None,
    approvers: Sequence[str] = (),
) -> None:
    """`action` is one that the question offers, other than `cancel`."""
    question = at.cursor.question
    assert question is not None
    changed = _apply(at, patch or {}, by)
    answer = Answer(question.problem, action, by, note, changed, values or {}, approvers)
    if action == "close":
        cause = f"{question.cause} {by} closed the review.{answer.quoted}"
        at.end(Ending(status="failed", cause=cause, reported=True))
    elif not as_kind(at.step).decide(at, answer):
        _require_mended(at, question, answer.changed)
        at.note("decided", f"{by} resumed the run.{answer.quoted}")
        at.move(question.resume_at)
    if at.cursor.question is question:
        at.cursor.question = None


def _apply(at: Position, patch: Mapping[str, Any], by: str) -> list[str]:
    """Patches the data, and returns the paths whose values changed."""
    if not patch:
        return []
    before, after = at.data, apply_patch(at.data, patch)
    if at.is_too_large(after) or size_exceeds(after["input"], MAX_DATA_BYTES):
        raise Invalid("too_large", "With that patch, the run's data passes the limit of 4 MB.")
    for root in PATCHABLE_ROOTS:
        for name, value in after.get(root, {}).items():
            if value is not before.get(root, {}).get(name):
                require_storable(value, f"{root}.{name}")
    at.data = after
    changed = []
    for path, new in patch.items():
        old = lookup(before, path)
        if old is MISSING or fingerprint(old) != fingerprint(new):
            changed.append(path)
            was = "missing" if old is MISSING else describe(old)
            detail = {"path": path, "to": new} | ({} if old is MISSING else {"from": old})
            text = f"{by} changed {shorten(path)} from {was} to {describe(new)}."
            at.note("patched", text, {"change": detail})
    return changed


def _require_mended(at: Position, question: Question, changes: Sequence[str]) -> None:
    """Resuming with the same data would only stop at the same place."""
    if not question.needs_change:
        return
    absent = [path for path in question.paths if lookup(at.data, path) is MISSING]
    if question.problem is Problem.MISSING_DATA and absent:
        raise Invalid("still_missing", f"Give a value for {', '.join(absent)}, or cancel the run.")
    # Another branch's incident may have supplied what was missing.
    is_shared = question.problem in _ABOUT_VALUES and at.cursor.scope
    # With no data to blame, the time or an app's function may have changed.
    reads_no_data = question.problem is Problem.UNKNOWN_VALUE and not question.paths
    if not (changes or is_shared or reads_no_data):
        raise Invalid("patch_required", "Change the data, or the run will stop here again.")

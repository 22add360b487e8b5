"""One visit to a `parallel` or `for_each` step. Pure, like the machine."""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from orchestration.core.errors import Invalid
from orchestration.core.util.values import size_exceeds
from orchestration.core.util.words import describe, shorten, summary_of
from workflows.language.definition import ESCALATE, MAX_ITEMS, REVIEW, Fan, ForEach, Step, WaitFor
from workflows.language.expressions.expression import parse_expression
from workflows.language.state import questions
from workflows.language.state.cursor import Cursor, Ending, FanProgress, Phase, Problem, Question
from workflows.language.state.position import MAX_DATA_BYTES, Position


class Earlier(NamedTuple):
    """A branch of this same visit, from before it failed."""

    slot: int
    listed: str
    given: Mapping[str, Any]
    succeeded: bool
    kept: bool  # its output is at hand, so it need not run again


@dataclass(frozen=True)
class Branch:
    position: int
    slot: int
    name: str
    given: dict[str, Any]
    cursor: Cursor | None  # None if it has succeeded already


class Finished(NamedTuple):
    name: str
    output: Any
    results: Mapping[str, Any] = {}
    failures: Mapping[str, Any] = {}


def fan_of(at: Position) -> tuple[Fan, FanProgress]:
    assert isinstance(at.step, Fan) and at.cursor.fan is not None
    return at.step, at.cursor.fan


def visit_name(cursor: Cursor) -> str:
    assert cursor.fan is not None
    return f"{cursor.step}#{cursor.fan.visit}"


def forget_earlier_visit(at: Position) -> None:
    """Or its events and failures would pass for those of this visit."""
    outer = at.workflow.bodies[at.cursor.scope].steps
    inner = [step for step in _handed_back(at.step) if step.id not in outer]
    stale = {step.id for step in inner if isinstance(step, WaitFor)}
    at.data["steps"] = {name: each for name, each in at.data["steps"].items() if name not in stale}
    at.forget_failures({step.id for step in inner})


def _handed_back(step: Step) -> Iterator[Step]:
    """The steps inside a `parallel`, whose results it hands back."""
    if isinstance(step, Fan) and not isinstance(step, ForEach):
        for body in step.bodies.values():
            for inner in body.steps.values():
                yield inner
                yield from _handed_back(inner)


def is_ready(at: Position) -> bool:
    step, _ = fan_of(at)
    if not isinstance(step, ForEach):
        return True
    items = _items(at, step)
    if not isinstance(items, list) or len(items) > MAX_ITEMS:
        at.ask(questions.bad_list(at, parse_expression(step.items), items))
        return False
    return True


def _items(at: Position, step: ForEach) -> Any:
    expression = parse_expression(step.items)
    items = expression.evaluate(at.data, at.visit_time)
    # Each item is stored, however much a computed list shares between them.
    if not expression.is_path and size_exceeds(items, MAX_DATA_BYTES):
        raise Invalid("too_large", "Its list would pass the limit of 4 MB.")
    return items


def plan(at: Position, earlier: Iterable[Earlier]) -> Iterator[Branch]:
    """The branches to have. A slot names a branch's writes, so a rerun repeats none of them."""
    step, progress = fan_of(at)
    before = list(earlier)
    done = {each.slot for each in before if each.kept}
    if isinstance(step, ForEach):
        items = _items(at, step)
        parts = (
            (slot, _item_name(number, item), {"item": item}, step.bodies["do"])
            for number, (slot, item) in enumerate(zip(_slots(items, before), items, strict=True), 1)
        )
    else:
        parts = ((slot, name, {}, body) for slot, (name, body) in enumerate(step.bodies.items()))
    left = total = 0
    for slot, name, given, body in parts:
        label = ", ".join(filter(None, [at.cursor.label, name if given else ""]))
        cursor = Cursor(
            step=body.start,
            scope=body.scope,
            path=path_of(at, slot),
            listed=_digest(given["item"]) if given else "",
            round=at.cursor.entered * 2 + bool(progress.correction),
            label=label,
            owner=step.owner or at.cursor.owner,
            broadcasts=dict(at.cursor.broadcasts),
        )
        yield Branch(total, slot, name, given, None if slot in done else cursor)
        total, left = total + 1, left + (slot not in done)
    what = "item" if isinstance(step, ForEach) else "branch"
    plural = "" if left == 1 else "s" if what == "item" else "es"
    text = f"Started {left:,} {what}{plural}" + f", {step.concurrency} at a time" * (
        left > step.concurrency
    )
    at.note("forked", text + f", of {total:,} in all" * (left < total) + ".")
    at.move(Phase.JOIN)


def path_of(at: Position, slot: int) -> str:
    step, progress = fan_of(at)
    return f"{_digest([at.cursor.path, step.id, progress.visit, slot])}."


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _item_name(number: int, item: Any) -> str:
    about = (isinstance(item, dict) and summary_of(item)) or describe(item)
    return f"Item {number} ({shorten(about, 120)})"


def _slots(items: Sequence[Any], earlier: Sequence[Earlier]) -> list[int]:
    """An unchanged item keeps its slot wherever it moved. A changed one takes an unfinished one."""
    if not earlier:
        return list(range(len(items)))
    digests = [_digest(item) for item in items]
    ranked = sorted(earlier, key=lambda each: (not each.succeeded, each.slot))
    kept: list[int | None] = [None] * len(items)
    taken: set[int] = set()
    # An item that a person patched is known both as the list had it and as it became.
    for as_listed in (True, False):
        by_value: defaultdict[str, deque[int]] = defaultdict(deque)
        for each in ranked:
            by_value[each.listed if as_listed else _digest(each.given["item"])].append(each.slot)
        for index, digest in enumerate(digests):
            while kept[index] is None and by_value[digest]:
                if (slot := by_value[digest].popleft()) not in taken:
                    kept[index] = slot
                    taken.add(slot)
    finished = {each.slot for each in earlier if each.succeeded}
    free = deque(sorted({each.slot for each in earlier} - finished - taken))
    new = count(max(each.slot for each in earlier) + 1)
    return [slot if slot is not None else free.popleft() if free else next(new) for slot in kept]


def succeeded(at: Position, finished: Iterable[Finished]) -> None:
    step, _ = fan_of(at)
    if isinstance(step, ForEach):
        at.store_result(_outputs(at, finished))
    else:
        branches = list(finished)
        for branch in branches:
            at.data["steps"] = {**at.data["steps"], **branch.results}
            if branch.failures:
                at.data["failures"] = {**at.data.get("failures", {}), **branch.failures}
        at.store_result({branch.name: branch.output for branch in branches})
    at.cursor.last_choice = {}
    at.forget_failures([step.id])
    at.leave("next", step.next, "done", "All have succeeded.")


def _outputs(at: Position, finished: Iterable[Finished]) -> list[Any]:
    """Just past the limit it stops collecting, and the next step asks a person to trim."""
    outputs, size, dropped = [], 0, 0
    for each in finished:
        fits = size <= 2 * MAX_DATA_BYTES
        outputs.append(each.output if fits else None)
        size, dropped = (
            size + len(json.dumps(outputs[-1], ensure_ascii=False)),
            dropped + (not fits),
        )
    if dropped:
        at.note("warning", f"The outputs are too large, so the last {dropped:,} are null here.")
    return outputs


def failed(at: Position, name: str, position: int, ending: Ending) -> Question | None:
    """Acts on the first branch that did not succeed. Returns an escalation to open now, if any."""
    step, progress = fan_of(at)
    who = name if isinstance(step, ForEach) else f"The branch “{name}”"
    told = ending.cause if who in ending.cause else f"{who} of “{step.id}”: {ending.cause}"
    if step.on_failure not in (REVIEW, ESCALATE):
        at.cursor.unfinished.append(step.id)
        at.store_failure({"message": told, "kind": "persistent", "attempts": 1})
        at.cursor.last_choice = {"facts": {f"Failure in {step.id}": told}}
        at.leave(
            "on_failure",
            step.on_failure,
            "failure",
            f"{told} So the run goes to {step.on_failure}.",
        )
        return ending.escalation
    paths = _paths_of_item(step, position) if isinstance(step, ForEach) else []
    if ending.escalation or ending.reported or ending.status == "cancelled":
        at.end(ending.model_copy(update={"cause": told, "output": None}))
    elif step.on_failure == REVIEW and not progress.correction:
        progress.first_failure = told
        at.ask(questions.fan_failed(at, Problem.CALL_FAILED, told, paths))
    else:
        at.escalate(questions.fan_failed(at, Problem.RECOVERY_FAILED, told, paths))
    return None


def _paths_of_item(step: ForEach, position: int) -> list[str]:
    items = parse_expression(step.items)
    return [f"{items.text}.{position}"] if items.is_path else list(items.paths)


def rerun(at: Position, correction: str) -> None:
    fan_of(at)[1].correction = correction
    at.note("retry", f"Review: retry. {correction}")
    at.move(Phase.FORK)

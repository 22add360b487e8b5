"""The `for_each` step: runs the same steps for each item of a list."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

from orchestration.core.errors import Invalid
from orchestration.core.util.values import size_exceeds
from orchestration.core.util.words import describe, shorten, summary_of
from workflows.language import typed_values
from workflows.language.definition import MAX_ITEMS, Body, Workflow
from workflows.language.expressions.expression import Expression, parse_expression
from workflows.language.expressions.functions.registry import LIST
from workflows.language.form_fields import EXPRESSION, Field, Part, WayFields
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.paths import split
from workflows.language.sections import Section
from workflows.language.state.commands import Command
from workflows.language.state.cursor import Phase, Problem, Question
from workflows.language.state.position import MAX_DATA_BYTES, Position
from workflows.language.state.questions import place_of, values_at
from workflows.language.steps.base import reference, text_key
from workflows.language.steps.fan_out import (
    BODY_EXAMPLE,
    SHARED_KEYS,
    Earlier,
    Fan,
    Finished,
    digest,
    read_branch,
    read_shared,
    shared_fields,
)

ITEMS_AT_ONCE = 10
BODY_TITLE = "each item"


@dataclass(frozen=True, kw_only=True)
class ForEach(Fan):
    name, example, nouns = "for_each", "input.items", ("item", "items")
    keys = {
        "for_each": text_key("An expression that gives a list. Its element is `item`."),
        "do": reference("body"),
        **SHARED_KEYS,
    }
    required = ("do", "next")
    title, about, first_name = "For each item", "Runs the same steps over a list.", "each_item"

    items: str  # the expression that gives the list

    @classmethod
    def read(cls, section: Section, step: StepOutline, body: BodyOutline) -> Self | None:
        items = step.items = section.expression("for_each", "input.items", gives=LIST)
        section.require("do", BODY_EXAMPLE)
        if inner := section.section("do", BODY_EXAMPLE):
            read_branch(inner, "do", step, body)
        shared = read_shared(section, step, body, at_once=ITEMS_AT_ONCE)
        return cls(id=step.id, **shared, items=items.text) if shared and items else None

    @classmethod
    def form(cls, part: Part, ways: WayFields) -> None:
        help = "Add its steps on the graph, after saving. They read the current one as `item`."
        asked = Field(
            label="List", required=True, computes=EXPRESSION, placeholder="input.items", help=help
        )
        part.bind("for_each", asked, read=typed_values.read_expression)
        if not isinstance(part.get("do"), dict):
            part.put("do", {"steps": {}})
        shared_fields(part, ways, str(ITEMS_AT_ONCE))

    def summary(self) -> str:
        return f"{self.items}, {self.concurrency} at a time"

    def drawn_bodies(self) -> Mapping[str, Body]:
        return {BODY_TITLE: self.bodies["do"]}

    def most_branches(self, workflow: Workflow) -> int:
        """The `maxItems` that the input schema gives its list, or else the limit for any list."""
        if not parse_expression(self.items).is_path:
            return MAX_ITEMS
        root, *rest = split(self.items)
        schema: Any = workflow.input_schema if root == "input" else None
        for segment in rest:
            schema = (
                schema.get("properties", {}).get(str(segment)) if isinstance(schema, dict) else None
            )
        return (
            int(min(schema.get("maxItems", MAX_ITEMS), MAX_ITEMS))
            if isinstance(schema, dict)
            else MAX_ITEMS
        )

    def proceed(self, at: Position) -> Command | None:
        if at.cursor.phase is Phase.FORK:
            items = self._evaluate(at)
            if not isinstance(items, list) or len(items) > MAX_ITEMS:
                at.ask(_bad_list(at, parse_expression(self.items), items))
                return None
        return super().proceed(at)

    def _evaluate(self, at: Position) -> Any:
        expression = parse_expression(self.items)
        items = expression.evaluate(at.data, at.visit_time)
        # Each item is stored, however much a computed list shares between them.
        if not expression.is_path and size_exceeds(items, MAX_DATA_BYTES):
            raise Invalid("too_large", "Its list would pass the limit of 4 MB.")
        return items

    def parts(
        self, at: Position, earlier: Sequence[Earlier]
    ) -> Iterable[tuple[int, str, dict[str, Any], Body]]:
        items = self._evaluate(at)
        for number, (slot, item) in enumerate(zip(_slots(items, earlier), items, strict=True), 1):
            yield slot, _item_name(number, item), {"item": item}, self.bodies["do"]

    def gather(self, at: Position, finished: Iterable[Finished]) -> None:
        at.store_result(_outputs(at, finished))

    def blame(self, name: str, position: int) -> tuple[str, list[str]]:
        items = parse_expression(self.items)
        return name, [f"{items.text}.{position}"] if items.is_path else list(items.paths)


def _slots(items: Sequence[Any], earlier: Sequence[Earlier]) -> list[int]:
    """An unchanged item keeps its slot wherever it moved. A changed one takes an unfinished one."""
    if not earlier:
        return list(range(len(items)))
    digests = [digest(item) for item in items]
    ranked = sorted(earlier, key=lambda each: (not each.succeeded, each.slot))
    kept: list[int | None] = [None] * len(items)
    taken: set[int] = set()
    # An item that a person patched is known both as the list had it and as it became.
    for as_listed in (True, False):
        by_value: defaultdict[str, deque[int]] = defaultdict(deque)
        for each in ranked:
            by_value[each.listed if as_listed else digest(each.given["item"])].append(each.slot)
        for index, listed in enumerate(digests):
            while kept[index] is None and by_value[listed]:
                if (slot := by_value[listed].popleft()) not in taken:
                    kept[index] = slot
                    taken.add(slot)
    finished = {each.slot for each in earlier if each.succeeded}
    free = deque(sorted({each.slot for each in earlier} - finished - taken))
    new = count(max(each.slot for each in earlier) + 1)
    return [slot if slot is not None else free.popleft() if free else next(new) for slot in kept]


def _item_name(number: int, item: Any) -> str:
    about = (isinstance(item, dict) and summary_of(item)) or describe(item)
    return f"Item {number} ({shorten(about, 120)})"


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


def _bad_list(at: Position, items: Expression, value: Any) -> Question:
    problem = (
        f"has {len(value):,} items, more than the limit of {MAX_ITEMS:,}"
        if isinstance(value, list)
        else f"is {describe(value)}, not a list"
    )
    return Question(
        problem=Problem.BAD_LIST,
        cause=f"The step “{at.cursor.step}” cannot run: {shorten(items.text)} {problem}.",
        evidence={"values": values_at(at, items.paths)},
        group_title=f"Runs have no usable list at {place_of(at)}",
        paths=list(items.paths),
        resume_at=Phase.FORK,
    )

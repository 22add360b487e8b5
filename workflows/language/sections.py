"""Reads typed values from one mapping of a workflow file, and reports each bad one.

A bad value is reported and read as None, so that reading goes on and every fault is found at once.
"""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util.durations import format_duration, parse_duration
from orchestration.core.util.words import describe, shorten
from workflows.language import templates
from workflows.language.conditions import Condition, parse_condition
from workflows.language.expressions.expression import Expression, parse_expression
from workflows.language.expressions.functions.registry import ANYTHING, TRUTH, Accepts
from workflows.language.expressions.nodes import Node
from workflows.language.expressions.numbers import to_number
from workflows.language.outline import (
    Exit,
    Mention,
    Outline,
    Reference,
    StepOutline,
    WrittenExpression,
)
from workflows.language.paths import Location
from workflows.language.spelling import code, keyword, listed

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WITHOUT_EXIT = {
    "next": ("dead-end", "after this step"),
    "then": ("dead-end", "when the condition is true"),
    "else": ("missing-else", "when the answer is false"),
    "unknown": ("missing-unknown", "when the data is missing or of the wrong type"),
    "approved": ("dead-end", "once this is approved"),
    "rejected": ("dead-end", "if this is rejected"),
    "on_timeout": ("unbounded-wait", "if nothing comes in time"),
}


class Section:
    def __init__(
        self, outline: Outline, written: Mapping[str, Any], at: Location, step: str | None
    ) -> None:
        self.outline = outline
        self.at = at
        self.step = step
        self._written = written
        self._spellings: dict[str, str] = {}  # keyword -> the key as written
        for key in written:
            first = self._spellings.setdefault(keyword(key), key)
            if first != key:
                message = f"Duplicate key: {code(key)} is the same as {code(first)}."
                outline.report("invalid", message, "Remove one of them.", at=(*at, key), step=step)

    def __contains__(self, key: str) -> bool:
        """Whether the key has a value. A key with nothing after it counts as absent."""
        return self.get(key) is not None

    def names(self) -> list[str]:
        return list(self._spellings)

    def get(self, key: str) -> Any:
        return self._written[self._spellings[key]] if key in self._spellings else None

    def locate(self, key: str | None) -> Location:
        return (*self.at, self._spellings.get(key, key)) if key is not None else self.at

    def line(self, key: str | None = None) -> int:
        return self.outline.document.line_of(self.locate(key))

    def report(self, key: str | None, message: str, fix: str, code: str = "invalid") -> None:
        self.outline.report(code, message, fix, at=self.locate(key), step=self.step)

    def allow(self, keys: Collection[str], holder: str) -> None:
        """Reports every other key. A slip is read as the key meant, so that it is one finding."""
        for key in [key for key in self._spellings if key not in keys]:
            written = code(self._spellings[key])
            absent = [each for each in keys if each not in self._spellings]
            meant = self.outline.speller.nearest(key, absent)
            fix = f"Did you mean {code(meant)}?" if meant else f"Remove it, or use {listed(keys)}."
            self.report(key, f"{written} is not a key of {holder}.", fix)
            if meant:
                self._spellings[meant] = self._spellings.pop(key)

    def require(self, key: str, example: str) -> None:
        if key not in self:
            self.report(key, f"{code(key)} is missing or empty.", f"Add `{key}: {example}`.")

    def mistyped(self, key: str, wanted: str, example: str) -> None:
        message = f"{code(key)} must be {wanted}, not {describe(self.get(key))}."
        self.report(key, message, f"Write it like `{key}: {example}`.")

    def mapping(self, key: str, example: str) -> dict[str, Any] | None:
        value = self.get(key)
        if value is not None and not isinstance(value, dict):
            self.mistyped(key, "a mapping", example)
        return value if isinstance(value, dict) else None

    def section(self, key: str, example: str) -> "Section | None":
        value = self.mapping(key, example)
        return None if value is None else Section(self.outline, value, self.locate(key), self.step)

    def sections(self, key: str, example: str) -> "list[Section | None]":
        """One for each item of a list, with None for what is malformed."""
        items = self.get(key)
        if items is not None and not isinstance(items, list):
            self.mistyped(key, "a list", f"[{example}]")
            return [None]
        sections: list[Section | None] = []
        for index, item in enumerate(items or []):
            at = (*self.locate(key), index)
            is_mapping = isinstance(item, dict)
            sections.append(Section(self.outline, item, at, self.step) if is_mapping else None)
            if not is_mapping:
                message = f"Item {index + 1} of {code(key)} is {describe(item)}, not a mapping."
                fix = f"Write it like `{example}`."
                self.outline.report("invalid", message, fix, at=at, step=self.step)
        return sections

    def text(self, key: str, example: str) -> str | None:
        value, at = self.get(key), self.locate(key)
        if value is None or self.outline.document.is_lost(at):
            return None
        text = self.outline.document.spellings.get(at, value)
        if isinstance(text, str) and text.strip():
            return text
        self.mistyped(key, "text", example)
        return None

    def exit(self, key: str, label: str = "") -> Exit | None:
        target = self.text(key, "STEP")
        return None if target is None else Exit(label or key, target, self.line(key))

    def way_on(self, key: str, step: StepOutline, label: str = "") -> str | None:
        """Reads a key that must name the step to go to, and adds it to the step's exits."""
        if found := self.exit(key, label):
            step.exits.append(found)
            return found.target
        step.lacks_an_exit = True
        if key not in self:
            finding, when = _WITHOUT_EXIT.get(key, _WITHOUT_EXIT["next"])
            message = f"There is no {code(key)}, so a run has nowhere to go {when}."
            self.report(key, message, f"Add `{key}: STEP`, naming the step to go to.", finding)
        return None

    def team(self, key: str) -> str | None:
        name = self.text(key, "TEAM")
        if name is None or not self._is_fixed(key, name):
            return None
        self.outline.teams.append(Mention(name.strip(), self.locate(key), self.step))
        return name.strip()

    def _is_fixed(self, key: str, text: str) -> bool:
        if "{{" in text:
            fix = "Write the value out. To choose between several, branch with `if` or `switch`."
            self.report(key, f"{{{{ }}}} is not filled in under {code(key)}.", fix)
        return "{{" not in text

    def flag(self, key: str) -> bool | None:
        flag = _FLAGS.get(keyword(str(self.get(key))))
        if key in self and flag is None:
            self.mistyped(key, "true or false", "true")
        return flag

    def number(self, key: str, *, least: int) -> float | None:
        number = to_number(self.get(key))
        if number is not None and number >= least:
            return number
        if key in self:
            self.mistyped(key, f"a number of at least {least}", "2")
        return None

    def count(self, key: str, *, most: int) -> int | None:
        number = to_number(self.get(key))
        if number is not None and 1 <= number <= most and number == int(number):
            return int(number)
        if key in self:
            self.mistyped(key, f"a whole number from 1 to {most:,}", "3")
        return None

    def duration(
        self, key: str, *, may_be_zero: bool = False, most: timedelta = timedelta.max
    ) -> timedelta | None:
        text = self.text(key, "5m")
        if text is None or not self._is_fixed(key, text):
            return None
        try:
            duration = parse_duration(text)
        except Invalid as error:
            problem, _, advice = error.detail.rpartition(". ")
            if problem:
                self.report(key, f"{code(key)}: {problem}.", advice)
            else:
                self.report(key, f"{code(key)}: {error.detail}", "Use a shorter time.")
            return None
        if not duration and not may_be_zero:
            self.report(key, f"{code(key)} must be longer than 0s.", f"Write it like `{key}: 5m`.")
        elif duration > most:
            message = f"{code(key)} is longer than the limit of {format_duration(most)}."
            self.report(key, message, f"Write `{key}: {format_duration(most)}` or less.")
        else:
            return duration
        return None

    def condition(self, key: str, *, sees_result: bool = False) -> Condition | None:
        text, at = self.text(key, "input.total > 100"), self.locate(key)
        if text is None:
            return None
        try:
            condition = parse_condition(text)
        except Invalid as error:
            self._report_unreadable(key, error)
            return None
        self._note(condition.test, at, TRUTH, is_in_braces=False, sees_result=sees_result)
        return condition

    def expression(
        self, key: str, example: str, *, gives: Accepts, sees_result: bool = False
    ) -> Expression | None:
        """It may be written with or without {{ }} around it."""
        text = self.text(key, example)
        if text is None:
            return None
        in_braces = templates.sole_expression(text.strip())
        try:
            expression = in_braces or parse_expression(text)
        except Invalid as error:
            self._report_unreadable(key, error)
            return None
        self._note(
            expression.root,
            self.locate(key),
            gives,
            is_in_braces=bool(in_braces),
            sees_result=sees_result,
        )
        return expression

    def _report_unreadable(self, key: str, error: Invalid) -> None:
        problem = error.extra.get("problem", error.detail)
        self.report(key, problem, error.extra.get("fix", "Shorten the path."))

    def _note(
        self,
        root: Node,
        at: Location,
        gives: Accepts,
        *,
        is_in_braces: bool,
        sees_result: bool = False,
    ) -> None:
        """Leaves it for the checker, which knows the rest of the file."""
        self.outline.expressions.append(WrittenExpression(root, at, self.step, gives, is_in_braces))
        self.outline.references += [
            Reference(path, at, self.step, sees_result) for path in root.paths
        ]

    def note_templates(
        self, key: str, gives: Accepts = ANYTHING, *, sees_result: bool = False, value: Any = None
    ) -> None:
        """Records the expressions that the value fills in, and reports any other use of {{ }}.

        `value` is for when only a part of what the key holds is filled in.
        """
        value = self.get(key) if value is None else value
        for at, text in templates.texts_in(value, self.locate(key)):
            parts = templates.parts_of(text)
            for expression in dict.fromkeys(each for each in parts if isinstance(each, Expression)):
                self._note(
                    expression.root,
                    at,
                    gives if len(parts) == 1 else ANYTHING,
                    is_in_braces=True,
                    sees_result=sees_result,
                )
            if bad := next((each for each in parts if isinstance(each, templates.Malformed)), None):
                message = f"{code(shorten(bad.text, 60))} is not a placeholder. {bad.problem}"
                fix = f'{bad.fix} For the braces alone, write {{{{ "{{{{" }}}}.'
                self.outline.report("invalid", message, fix.strip(), at=at, step=self.step)
        for at in templates.keys_with_placeholders(value, self.locate(key)):
            message = f"The key {code(at[-1])} holds {{{{ }}}}, but only values are filled in."
            self.outline.report("invalid", message, "Use a fixed key.", at=at, step=self.step)

    def template(self, key: str, example: str, *, gives: Accepts = ANYTHING) -> str | None:
        text = self.text(key, example)
        if text is not None:
            self.note_templates(key, gives)
        return text

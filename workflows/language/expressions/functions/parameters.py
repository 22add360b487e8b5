"""What a function's parameters accept. The evaluator and the checker both apply these."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from workflows.language.expressions import numbers
from workflows.language.expressions.values import BadValue, kind_of, name_kinds
from workflows.language.spelling import Speller


@dataclass(frozen=True)
class Accepts:
    """The kinds that a parameter takes, and how such a value becomes the function's argument."""

    kinds: tuple[str, ...]  # none means any
    convert: Callable[[Any], Any] | None = None
    items: "Accepts | None" = None  # of a list
    format: str = ""  # of a text, as JSON Schema names it: date, date-time or duration
    example: str = ""  # shown if it gets another kind, where just any text would not do

    def admit(self, value: Any) -> Any:
        if self.kinds and kind_of(value) not in self.kinds:
            raise BadValue(f"is not {name_kinds(self.kinds)}", self._mend(value))
        if self.items:
            return self.items.admit_each(value)
        return self.convert(value) if self.convert else value

    def admit_each(self, values: list[Any]) -> list[Any]:
        admitted = []
        try:
            for value in values:
                admitted.append(self.admit(value))
        except BadValue as bad:
            raise BadValue(bad.fault, bad.mend, len(admitted)) from None
        return admitted

    def _mend(self, value: Any) -> str:
        if value is None:
            return "write {} ?? DEFAULT"
        if self.example:
            return f"give one like {self.example}"
        if isinstance(value, str) and numbers.read_number(value) is not None:
            return "write number({})" if "number" in self.kinds else ""
        return "write text({})" if kind_of(value) == "number" and "text" in self.kinds else ""


def whole_number(least: int, most: int) -> Accepts:
    def convert(value: Any) -> int:
        number = numbers.require_number(value)
        if not least <= number <= most or number != int(number):
            raise BadValue(f"is not a whole number from {least:,} to {most:,}")
        return int(number)

    return Accepts(("number",), convert)


def unrecognised(name: str, what: str, known: Collection[str], example: str) -> BadValue:
    meant = Speller().nearest(name, known)
    return BadValue(
        f"is not {what}", f"did you mean '{meant}'?" if meant else f"write one like {example}"
    )


def spell(value: Any) -> str:
    """A text, a number or a truth value as text. A number has its digits and no exponent."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    return f"{Decimal(numbers.require_number(value)):f}"


ANYTHING, TRUTH, LIST = Accepts(()), Accepts(("boolean",)), Accepts(("list",))
NUMBER = Accepts(("number",), numbers.require_number)
PRINTABLE = Accepts(("text", "number", "boolean"), spell)
# What a plain annotation accepts.
BY_TYPE: dict[Any, Accepts] = {
    Any: ANYTHING,
    bool: TRUTH,
    int: whole_number(-(10**18), 10**18),
    Decimal: Accepts(("number",), lambda value: Decimal(numbers.require_number(value))),
    str: Accepts(("text",)),
    list: LIST,
    dict: Accepts(("object",)),
}

Number = Annotated[numbers.Number, NUMBER]
Numbers = Annotated[list[numbers.Number], Accepts(("list",), items=NUMBER)]
Places = Annotated[int, whole_number(-numbers.DIGITS, numbers.DIGITS)]
Printable = Annotated[str, PRINTABLE]
Objects = Annotated[list[dict[str, Any]], Accepts(("list",), items=BY_TYPE[dict])]

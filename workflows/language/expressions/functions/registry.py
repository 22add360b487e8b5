"""The registry of expression functions, and what their parameters accept."""

import inspect
import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

from django.core.exceptions import ImproperlyConfigured

from orchestration.core.errors import Invalid
from orchestration.core.util.registry import Registry
from orchestration.core.util.values import make_storable
from orchestration.core.util.words import counted, shorten
from workflows.language.expressions import numbers
from workflows.language.expressions.numbers import to_number
from workflows.language.expressions.values import (
    CHARACTERS_PER_UNIT,
    BadValue,
    Scope,
    Unknown,
    kind_of,
    name_kinds,
)
from workflows.language.spelling import Speller

logger = logging.getLogger(__name__)
Implementation = TypeVar("Implementation", bound=Callable[..., Any])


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


@dataclass(frozen=True, kw_only=True)
class Function:
    name: str
    group: str
    signature: str  # as the manual shows it
    description: str
    example: str
    parameters: tuple[Accepts, ...]
    required: int
    is_variadic: bool  # the last parameter may be repeated
    returns: Accepts
    implementation: Callable[..., Any]
    takes_scope: bool
    is_built_in: bool
    cost: int  # of a call, in the budget's units
    item_cost: int  # of each item in a list that it is given

    def miscount(self, given: int) -> str:
        """What is wrong with that many arguments, if anything."""
        most = len(self.parameters)
        if given >= self.required and (self.is_variadic or given <= most):
            return ""
        if self.is_variadic:
            wanted = f"at least {counted(self.required, 'argument')}"
        else:
            wanted = f"{self.required} to " if self.required < most else ""
            wanted += counted(most, "argument")
        return f"{self.name} takes {wanted}, not {given}"

    def parameter(self, position: int) -> Accepts:
        return self.parameters[position if position < len(self.parameters) else -1]

    def admit(self, position: int, value: Any, scope: Scope) -> Any:
        if isinstance(value, str):
            scope.spend(len(value) // CHARACTERS_PER_UNIT)
        elif isinstance(value, (list, dict)):
            scope.spend(len(value) * self.item_cost)
        return self.parameter(position).admit(value if self.is_built_in else scope.as_json(value))

    def call(self, arguments: list[Any], scope: Scope) -> Any:
        scope.spend(self.cost)
        if self.takes_scope:
            arguments = [scope, *arguments]
        try:
            result = self.implementation(*arguments)
            return result if self.is_built_in else scope.as_json(_as_data(result))
        except Invalid as refusal:
            raise BadValue(refusal.detail.rstrip(".")) from refusal
        except OverflowError as error:
            raise BadValue("the result is out of range") from error
        except (BadValue, Unknown):
            raise
        except Exception as error:  # a run must get an owner, whatever an app's function does
            logger.exception("The function %s failed.", self.name)
            raise BadValue(shorten(f"{type(error).__name__}: {error}")) from error


def _as_data(result: Any) -> Any:
    """What an app's function returned, as JSON data."""
    if isinstance(result, list | tuple):
        return [_as_data(item) for item in result]
    if isinstance(result, dict):
        return {make_storable(str(key))[0]: _as_data(item) for key, item in result.items()}
    data = to_number(str(result)) if isinstance(result, Decimal) else make_storable(result)[0]
    if data is None and result is not None:
        raise BadValue("the result is not a number that can be stored")
    return data


_functions = Registry[Function]("expression function")


def registered() -> Mapping[str, Function]:
    return _functions


def register(
    group: str, example: str, *, name: str = "", cost: int = 5, item_cost: int = 1
) -> Callable[[Implementation], Implementation]:
    """Adds a function under its own name. Its annotations and docstring describe it.

    It must be quick and pure, because it runs inside a step, and again for each resend.
    """

    def add(implementation: Implementation) -> Implementation:
        called = (name or implementation.__name__).removesuffix("_").casefold()
        hints = get_type_hints(implementation, include_extras=True)
        every = list(inspect.signature(implementation).parameters.values())
        given = [each for each in every if hints.get(each.name) is not Scope]
        function = Function(
            name=called,
            group=group,
            signature=f"{called}({', '.join(map(_shown, given))})",
            description=" ".join((implementation.__doc__ or "").split()),
            example=example,
            parameters=tuple(_parameter(called, hints.get(each.name, Any)) for each in given),
            required=sum(each.default is each.empty and not _repeats(each) for each in given),
            is_variadic=any(map(_repeats, given)),
            returns=_accepts(hints.get("return", Any)) or BY_TYPE[Any],
            implementation=implementation,
            takes_scope=len(given) < len(every),
            is_built_in=implementation.__module__.startswith(f"{__package__}."),
            cost=cost,
            item_cost=item_cost,
        )
        _functions.add(called, function)
        return implementation

    return add


def _accepts(annotation: Any) -> Accepts | None:
    if get_origin(annotation) is Annotated:
        accepts: Accepts = get_args(annotation)[1]
        return accepts
    return BY_TYPE.get(get_origin(annotation) or annotation)


def _parameter(function: str, annotation: Any) -> Accepts:
    if accepts := _accepts(annotation):
        return accepts
    raise ImproperlyConfigured(
        f"The expression function {function} takes {annotation}. "
        "Use str, Decimal, int, bool, list, dict or Any."
    )


def _repeats(parameter: inspect.Parameter) -> bool:
    return parameter.kind is parameter.VAR_POSITIONAL


def _shown(parameter: inspect.Parameter) -> str:
    if _repeats(parameter):
        return "…"
    return parameter.name.removesuffix("_") + ("" if parameter.default is parameter.empty else "?")

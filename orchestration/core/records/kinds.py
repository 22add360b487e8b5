"""How an app describes a kind of record, so that a query can filter, group and measure it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.expressions import Combinable
from django.db.models.functions import Now

from orchestration.core.util.registry import Registry

SEARCH = "search."  # begins the name of a field that is one of a run's `search` values
DAY, SECONDS = "day", "s"
Column = str | Combinable  # a lookup or an expression


@dataclass(frozen=True)
class Choice:
    """One value of a filter such as `status`."""

    where: Q | Callable[[], Q]
    dated: str = ""  # the date that a period means with it, if not the usual one
    is_temporary: bool = False  # rows leave this state again, so it says nothing of the past
    is_exact: bool = False  # it is a column's own value, so it shares no row with another such


@dataclass(frozen=True)
class Named:
    """A filter by the name of something else, such as a workflow."""

    lookup: Column | Callable[[str], Q]  # a function if a row can have several
    known: Callable[[], Iterable[str]]


@dataclass(frozen=True)
class Audited:
    """A date that only the audit log keeps, such as when an order was approved."""

    event: str
    subject_id: Combinable


def _number(value: Any) -> Decimal | None:
    try:
        number = Decimal(value)
    except ArithmeticError:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 100 else None


@dataclass(frozen=True)
class Amount:
    """A number that each row may have. If its columns repeat a row, the parts are added."""

    columns: tuple[Column, ...]
    work_out: Callable[..., Decimal | None] = _number  # given the columns, none of them null
    unit: str = ""
    per: str = ""  # the field that says what it is counted in, such as a symbol
    adds_up: bool = True


def _seconds(start: datetime, end: datetime) -> Decimal:
    return Decimal(f"{(end - start).total_seconds():.3f}")


def durations(start: str, end: Column) -> dict[str, Amount]:
    """The `duration` of a row that has ended, and the `age` of any."""
    return {
        "duration": Amount((start, end), _seconds, SECONDS, adds_up=False),
        "age": Amount((start, Now()), _seconds, SECONDS, adds_up=False),
    }


@dataclass(frozen=True, kw_only=True)
class Records:
    name: str  # plural
    noun: str = ""  # for people, if the name could mean something else
    permission: str
    rows: Callable[[], QuerySet[Any]]
    status_field: str
    dates: Mapping[str, str | Audited]  # by verb; the first is the usual one
    choices: Mapping[str, Mapping[str, Choice]]  # by argument, then by value
    names: dict[str, Named] = field(default_factory=dict)  # by argument
    groups: Mapping[str, Column] = field(default_factory=dict)  # besides status, day and names
    amounts: Mapping[str, Amount] = field(default_factory=dict)  # the first is the usual one
    search: Callable[[str], Combinable] | None = None  # gives a row's `search` value by its name
    by_search: Callable[[str, str], Q] | None = None  # finds rows by one, through an index
    about: Callable[[Any], str]  # a row in a few words
    matching: Callable[[str], Q] | None = None  # the rows that words in the search box mean

    @property
    def fields(self) -> dict[str, Column]:
        """What it can be grouped by, besides the day and `search` values."""
        named = {name: each.lookup for name, each in self.names.items()}
        plain = {name: each for name, each in named.items() if not callable(each)}
        return {"status": self.status_field, **plain, **self.groups}

    def column(self, name: str) -> Combinable | None:
        if self.search and name.startswith(SEARCH):
            return self.search(name.removeprefix(SEARCH))
        found = self.fields.get(name)
        return F(found) if isinstance(found, str) else found

    def amount(self, name: str) -> Amount | None:
        if self.search and name.startswith(SEARCH):
            return Amount((self.search(name.removeprefix(SEARCH)),), per=f"{SEARCH}currency")
        return self.amounts.get(name)


def exactly(
    column: str, values: Iterable[str], dated: str = "", *, is_temporary: bool = False
) -> dict[str, Choice]:
    return {
        str(value): Choice(Q(**{column: value}), dated, is_temporary, is_exact=True)
        for value in values
    }


KINDS = Registry[Records]("kind of record")

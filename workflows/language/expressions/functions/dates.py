"""Functions of calendar dates, which are written YYYY-MM-DD."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, date, timedelta
from functools import cache, lru_cache
from typing import Annotated

from workflows.language.expressions.functions.registry import Accepts, register, unrecognised
from workflows.language.expressions.instants import read_instant
from workflows.language.expressions.values import BadValue, Scope


def read_date(text: str) -> date:
    if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        with suppress(ValueError):
            return date.fromisoformat(text)
    is_time = read_instant(text) is not None
    mend = "write date({}, ZONE)" if is_time else "write one like '2027-03-01'"
    raise BadValue("is not a date", mend)


@cache
def _countries() -> dict[str, str]:
    """Codes such as DE and DE-BY, by their spelling in capitals."""
    import holidays

    return {
        code.upper(): code
        for country, regions in holidays.list_supported_countries().items()
        for code in (country, *(f"{country}-{region}" for region in regions))
    }


def _country(text: str) -> str:
    if code := _countries().get(text.strip().upper()):
        return code
    raise unrecognised(text, "a country with known holidays", _countries(), "'DE' or 'DE-BY'")


_DATE = Accepts(("text",), read_date, format="date", example="'2027-03-01'")
Date = Annotated[date, _DATE]
DateText = Annotated[str, _DATE]
Country = Annotated[str, Accepts(("text",), _country)]


@register("Dates", "add_days('2027-02-27', 2)", cost=12)
def add_days(date: Date, n: int) -> DateText:
    """The date `n` days later, or earlier if `n` is negative."""
    return (date + timedelta(days=n)).isoformat()


@register("Dates", "add_months('2027-01-31', 1)", cost=18)
def add_months(date: Date, n: int) -> DateText:
    """The same day `n` months later, or that month's last day if it is shorter."""
    year, month = divmod(date.year * 12 + date.month - 1 + n, 12)
    if not MINYEAR <= year <= MAXYEAR:
        raise OverflowError
    return date.replace(year, month + 1, min(date.day, monthrange(year, month + 1)[1])).isoformat()


@register("Dates", "days_between('2027-03-01', '2027-03-15')", cost=15)
def days_between(a: Date, b: Date) -> int:
    """The days from `a` to `b`, which are negative if `b` is the earlier."""
    return (b - a).days


@register("Dates", "weekday('2027-03-01')", cost=10)
def weekday(date: Date) -> int:
    """The day of the week, from 1 for Monday to 7 for Sunday."""
    return date.isoweekday()


@register("Dates", "is_business_day('2027-03-26', 'DE')", cost=15)
def is_business_day(scope: Scope, date: Date, country: Country = "") -> bool:
    """Whether it is neither a weekend nor a public holiday in the country, such as DE or DE-BY.

    With no country, every Monday to Friday is one.
    """
    if not country:
        return date.weekday() < 5
    scope.spend_once((country, date.year), 50_000)
    return date in _business_days(country, date.year)


@register("Dates", "add_business_days('2027-03-25', 1, 'DE')", cost=15)
def add_business_days(scope: Scope, date: Date, n: int, country: Country = "") -> DateText:
    """The date `n` business days later, or earlier if `n` is negative."""
    step, left = timedelta(days=1 if n > 0 else -1), abs(n)
    while left:
        scope.spend(4)
        date += step
        left -= is_business_day(scope, date, country)
    return date.isoformat()


@lru_cache(maxsize=256)
def _business_days(code: str, year: int) -> frozenset[date]:
    import holidays

    country, _, region = code.partition("-")
    calendar = holidays.country_holidays(country, subdiv=region or None, years=year)
    if not calendar.start_year <= year <= calendar.end_year:
        known = f"from {calendar.start_year} to {calendar.end_year}"
        raise BadValue(f"the holidays of {code} are known only {known}")
    first, last = date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal()
    return frozenset(filter(calendar.is_working_day, map(date.fromordinal, range(first, last + 1))))

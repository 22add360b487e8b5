"""Expression functions for dates (YYYY-MM-DD) and times (RFC 3339, given back in UTC)."""

import re
from bisect import bisect_left
from calendar import monthrange
from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time, timedelta, tzinfo
from functools import cache, lru_cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from orchestration.core.errors import Invalid
from orchestration.core.util.durations import parse_duration
from workflows.language import schedules
from workflows.language.expressions import numbers
from workflows.language.expressions.comparisons import (
    as_datetime,
    as_instant,
    read_instant,
    write_instant,
)
from workflows.language.expressions.functions.registry import (
    Accepts,
    Number,
    register,
    unrecognised,
)
from workflows.language.expressions.numbers import (
    UNROUNDED,
    read_number,
    require_number,
    whole_if_possible,
)
from workflows.language.expressions.values import BadValue, Scope, in_words

_DIRECTIVES = "aAbBdfGHIjmMpSuUVwWyYz%"
_LATEST = 253_402_300_799  # the end of the year 9999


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


def read_time(text: str) -> Number:
    if (instant := read_instant(text)) is not None:
        return instant
    if len(text) == len("YYYY-MM-DD") and text.count("-") == 2:
        mend = "for a date, write at({}, '09:00', ZONE)"
    elif read_number(text) is not None:
        mend = "for seconds since 1970, write time(number({}))"
    else:
        mend = "write one like '2027-03-01T09:00:00Z', or read it with parse_time"
    raise BadValue("is not a time with an offset from UTC", mend)


def _time_or_seconds(value: Any) -> Number:
    if isinstance(value, str):
        return read_time(value)
    if not -_LATEST <= (seconds := require_number(value)) <= _LATEST:
        raise BadValue("is too many seconds since 1970", "for milliseconds, write {} / 1000")
    return seconds


def _time_or_date(text: str) -> Number | date:
    return read_date(text) if len(text) == len("YYYY-MM-DD") and "-" in text else read_time(text)


def _zone(text: str) -> tzinfo:
    if name := schedules.zones().get(text.strip().lower().replace(" ", "_")):
        return ZoneInfo(name)
    raise unrecognised(text, "a time zone", schedules.zones().values(), "'Europe/Paris'")


def read_duration(text: str) -> Number:
    try:
        return UNROUNDED.scaleb(parse_duration(text) // timedelta(microseconds=1), -6)
    except Invalid:
        mend = "write one like '30s', '2h' or '14d', of up to 3650d"
        raise BadValue("is not a duration", mend) from None


def _time_of_day(text: str) -> time:
    if found := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?", text.strip()):
        return time(int(found[1]), int(found[2]), int(found[3] or 0))
    raise BadValue("is not a time of day", "write one like '09:00' or '17:30:15'")


def _output_pattern(text: str) -> str:
    return _pattern(text, {*_DIRECTIVES, *"eFTZ", *(f"-{letter}" for letter in "dmHI")})


def _input_pattern(text: str) -> str:
    if not re.search("%[YyG]", _pattern(text, set(_DIRECTIVES))):
        raise BadValue("has no year", "add %Y")
    return text


def _pattern(text: str, known: set[str]) -> str:
    """The C library would copy an unknown directive out as if it were text."""
    directives = re.findall("%(-?.?)", text, re.DOTALL)
    mend = "write one like '%d/%m/%Y %H:%M'"
    if not directives or len(text) > 200:
        raise BadValue("is not a strftime pattern of up to 200 characters", mend)
    for directive in directives:
        if directive not in known:
            raise BadValue(f"has the unknown directive %{directive}", mend)
    return text


_TIME = Accepts(("text",), read_time, format="date-time", example="'2027-03-01T09:00:00Z'")
Time = Annotated[numbers.Number, _TIME]
TimeText = Annotated[str, _TIME]
TimeOrDate = Annotated[numbers.Number | date, Accepts(("text",), _time_or_date)]
Zone = Annotated[tzinfo, Accepts(("text",), _zone)]
Duration = Annotated[numbers.Number, Accepts(("text",), read_duration, example="'60s'")]


@register("Time", "now()", cost=28)
def now(scope: Scope) -> TimeText:
    """The time, which is fixed for each visit of a step so that a resend is the same request."""
    return write_instant(as_instant(scope.now))


@register("Time", "time(1800000000)", cost=30)
def time_(x: Annotated[numbers.Number, Accepts(("text", "number"), _time_or_seconds)]) -> TimeText:
    """The time in UTC, from RFC 3339 text or from seconds since 1970."""
    return write_instant(x)


@register("Time", "epoch('2027-01-15T08:00:00Z')", cost=15)
def epoch(time: Time) -> Number:
    """The seconds since 1970."""
    return whole_if_possible(UNROUNDED.plus(time))


@register("Time", "date('2027-03-27T04:30:00Z', 'America/Chicago')", cost=30)
def date_(time: TimeOrDate, zone: Zone = UTC) -> DateText:
    """The date that it is in the zone at that time."""
    return _local(time, zone).date().isoformat()


@register("Time", "at('2027-03-29', '09:00', 'Europe/Paris')", cost=55)
def at(
    scope: Scope,
    date: Date,
    time_of_day: Annotated[time, Accepts(("text",), _time_of_day)],
    zone: Zone = UTC,
) -> TimeText:
    """The time at which the zone's clocks show that date and time of day.

    A time that the clocks skip moves to the change, and of one that they repeat it is the first.
    """
    return write_instant(_instant_of(datetime.combine(date, time_of_day), zone, scope))


@register("Time", "plus('2027-03-27T12:00:00Z', '36h')", cost=50)
def plus(time: Time, duration: Duration) -> TimeText:
    """The time that much later. A day is 24 hours here."""
    return write_instant(UNROUNDED.add(time, duration))


@register("Time", "minus('2027-03-27T12:00:00Z', '30m')", cost=50)
def minus(time: Time, duration: Duration) -> TimeText:
    """The time that much earlier."""
    return write_instant(UNROUNDED.subtract(time, duration))


@register("Time", "seconds_between('2027-03-27T12:00:00Z', '2027-03-27T12:01:30Z')", cost=28)
def seconds_between(a: Time, b: Time) -> Number:
    """The seconds from `a` to `b`, which are negative if `b` is the earlier."""
    return whole_if_possible(UNROUNDED.subtract(b, a))


@register("Time", "format_time('2027-03-27T04:30:00Z', '%d.%m.%Y %H:%M', 'Asia/Seoul')", cost=68)
def format_time(
    time: TimeOrDate, pattern: Annotated[str, Accepts(("text",), _output_pattern)], zone: Zone = UTC
) -> str:
    """A time in the zone, or a date, written by a strftime pattern."""
    return _local(time, zone).strftime(pattern)


@register("Time", "parse_time('27/03/2027 09:00', '%d/%m/%Y %H:%M', 'Asia/Seoul')", cost=125)
def parse_time(
    scope: Scope,
    text: str,
    pattern: Annotated[str, Accepts(("text",), _input_pattern)],
    zone: Zone = UTC,
) -> TimeText:
    """Reads a time by a strftime pattern. It is in the zone, unless the pattern has %z."""
    scope.spend_once(pattern, 5000)
    try:
        read = datetime.strptime(text.strip(), pattern)  # noqa: DTZ007 (the zone comes next)
    except (ValueError, re.error):
        raise BadValue(f"{in_words(text)} is no time of that pattern") from None
    return write_instant(as_instant(read) if read.tzinfo else _instant_of(read, zone, scope))


def _local(moment: Number | date, zone: tzinfo) -> datetime:
    if isinstance(moment, date):
        return datetime.combine(moment, time(), zone)
    return as_datetime(moment).astimezone(zone)


def _instant_of(clock: datetime, zone: tzinfo, scope: Scope) -> Number:
    first, second = (as_instant(clock.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
    if first <= second:
        return first
    # The clocks skip it. The change lies between its two readings.
    scope.spend(200)
    seconds = range(int(second), int(first) + 1)
    offset = _local(first, zone).utcoffset()
    return seconds[
        bisect_left(seconds, True, key=lambda at: _local(at, zone).utcoffset() == offset)
    ]

"""Turns one combination of a frame's tokens into the call that looks it up."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from orchestration.core import record_actions
from orchestration.core.util.periods import WEEKDAYS, parse_period
from workflows.planner.rules.scanning import Token
from workflows.planner.rules.tidying import WEATHER
from workflows.planner.rules.times import NOW
from workflows.planner.steps import MAX_STEPS, CannotPlan, as_literal
from workflows.planner.tools.weather import GET_WEATHER


class Manner(NamedTuple):
    now: datetime
    lists: bool
    daily: bool
    looks_back: bool  # a bare weekday is the last one, even for the weather
    has_other_periods: bool


class Lookup(NamedTuple):
    tool: str
    args: dict[str, Any]


def lookups(tokens: Sequence[Token], manner: Manner) -> list[Lookup]:
    """Several, if it goes day by day."""
    subject = _only(tokens, "subject") or _only(tokens, "implied") or _named_subject(tokens)
    period = _only([token for token in tokens if token.value != NOW], "period")
    if subject == WEATHER:
        return _of_weather(tokens, period or "today", manner)
    if subject is None or subject not in record_actions.KINDS:
        raise CannotPlan("I cannot tell what that is about.")
    if period is None and manner.has_other_periods and any(t.value == NOW for t in tokens):
        period = "today"
    args = _filters(record_actions.KINDS[subject], tokens)
    if manner.lists and (limit := _only(tokens, "limit")):
        args["limit"] = limit
    elif _only(tokens, "limit"):
        raise CannotPlan("I can list the latest few, but not count or compare them.")
    if manner.daily and period is None:
        raise CannotPlan("Say which days, such as “the last 7 days”.")
    periods = _days(period, manner.now) if manner.daily else [period]
    tool = f"{'list' if manner.lists else 'count'}_{subject}"
    return [Lookup(tool, args | ({"period": each} if each else {})) for each in periods]


def _only(tokens: Sequence[Token], kind: str) -> Any:
    found = {token.value: token.text for token in tokens if token.kind == kind}
    if len(found) > 1:
        one, other, *_ = found.values()
        raise CannotPlan(f"I cannot tell how “{one}” and “{other}” go together.")
    return next(iter(found), None)


def _named_subject(tokens: Sequence[Token]) -> str | None:
    return next((token.value[0][0] for token in tokens if token.kind == "name"), None)


def _filters(kind: record_actions.Records, tokens: Sequence[Token]) -> dict[str, Any]:
    args: dict[str, Any] = {}
    for token in tokens:
        if token.kind == "choice":
            known = kind.choices.items()
            meant = [
                (name, value) for value in token.value for name, each in known if value in each
            ]
        elif token.kind == "name":
            meant = [(name, value) for of, name, value in token.value if of == kind.name]
        elif token.kind == "begun":
            meant = [("dated", next(iter(kind.dates)))]
        elif token.kind in ("place", "measure"):
            meant = []
        else:
            continue
        if not meant:
            raise CannotPlan(f"I do not know what “{token.text}” means for {kind.name}.")
        name, value = meant[0]
        if args.setdefault(name, value) != value:
            raise CannotPlan(f"No {kind.name} are both {args[name]} and {value}.")
    return args


def _of_weather(tokens: Sequence[Token], period: str, manner: Manner) -> list[Lookup]:
    if odd := [token for token in tokens if token.kind in ("choice", "name", "begun", "limit")]:
        raise CannotPlan(f"I do not know what “{odd[0].text}” means for the weather.")
    if not (place := _only(tokens, "place")):
        raise CannotPlan("Say which place, such as “the weather in Seoul”.")
    if period in WEEKDAYS and not manner.looks_back:
        period = f"coming {period}"
    measure = {"measure": found} if (found := _only(tokens, "measure")) else {}
    return [
        Lookup(GET_WEATHER.name, {"place": as_literal(place), "date": day, **measure})
        for day in _days(period, manner.now)
    ]


def _days(period: str, now: datetime) -> list[str]:
    """A single day keeps its name, so that “today” can be the place's own."""
    span = parse_period(period, now)
    days = span.days(now.date())
    if not 0 < len(days) <= MAX_STEPS:
        raise CannotPlan(
            f"I can go day by day over 1 to {MAX_STEPS} days, and not over “{period}”."
        )
    return (
        [period] if len(days) == 1 and span.until and " to " not in period else list(map(str, days))
    )

"""Plans a question's clause about records or the weather, as calls and the sums on them."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from orchestration.core import record_actions
from orchestration.core.util.periods import WEEKDAYS, parse_period
from workflows.planner.rules import frames
from workflows.planner.rules.frames import Draft
from workflows.planner.rules.scanner import Scanner, Token
from workflows.planner.rules.times import NOW
from workflows.planner.rules.tokens import WEATHER, tidy
from workflows.planner.steps import MAX_STEPS, CannotPlan, as_literal, value_of
from workflows.planner.tools.toolbox import Toolbox
from workflows.planner.tools.weather import GET_WEATHER

_COUNTING = {"count", "compare", "total", "average", "share", "daily"}
_PAST = re.compile(r"\b(was|were|did|rained)\b|었|았|했|땠|왔", re.IGNORECASE)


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


def plan(clause: str, draft: Draft, toolbox: Toolbox, now: datetime) -> None:
    was_weather = any(t.value == WEATHER for f in draft.frames for slot in f for t in slot)
    scanned = Scanner(clause, toolbox.names, now.date()).tokens()
    intents, tokens = tidy(scanned, after_weather=was_weather)
    if any(token[:2] == ("joint", "plus") for token in tokens) and "compare" not in intents:
        intents.add("total")
    draft.frames = frames.frames_of(tokens, draft.frames)
    periods = {token.value for token in tokens if token.kind == "period"}
    manner = Manner(
        now,
        lists="list" in intents and not intents & _COUNTING,
        daily="daily" in intents,
        looks_back=bool(_PAST.search(clause)),
        has_other_periods=len(periods) > 1,
    )
    wanted: dict[str, Lookup] = {}
    for frame in draft.frames:
        for combination in frames.combinations(frame):
            for lookup in lookups(combination, manner):
                wanted[_figure(lookup, draft, is_share="share" in intents)] = lookup
    if not wanted:
        raise CannotPlan("I cannot tell what that is about.")
    draft.figures = draft.latest = list(wanted)
    if not manner.lists:
        draft.latest = _conclusions(wanted, intents, draft) or draft.latest


def _figure(lookup: Lookup, draft: Draft, *, is_share: bool) -> str:
    if not is_share:
        return draft.once(*lookup)
    kind = record_actions.KINDS.get(lookup.tool.removeprefix("count_"))
    if kind is None or not lookup.args.keys() & kind.choices.keys():
        raise CannotPlan("Say which share, such as “the percentage of runs that failed”.")
    # Both count by the same date, or the part would not be a part of the whole.
    part = lookup.args | ({"dated": next(iter(kind.dates))} if "period" in lookup.args else {})
    whole = {name: value for name, value in part.items() if name not in kind.choices}
    top, bottom = (value_of(draft.once(lookup.tool, args)) for args in (part, whole))
    return draft.calculate(f"round({top} / {bottom} * 100, 1)", "share")


def _conclusions(wanted: dict[str, Lookup], intents: set[str], draft: Draft) -> list[str]:
    ids = list(wanted)
    roles = [role for role in ("total", "average") if role in intents]
    if roles == ["total"] and len(ids) == 1:  # “the total number of runs”
        return []
    found = [draft.combine(role, ids) for role in roles]
    is_alike = len({lookup.tool for lookup in wanted.values()}) == 1
    if "compare" in intents or (is_alike and len(ids) > 1 and not (roles or "daily" in intents)):
        found += [draft.combine("difference", group) for group in _to_compare(wanted)]
    return found


def _to_compare(wanted: dict[str, Lookup]) -> Sequence[list[str]]:
    """Two things on two days make two comparisons, one for each thing."""

    def timeless(step_id: str) -> tuple[str, dict[str, object]]:
        tool, args = wanted[step_id]
        return tool, {name: each for name, each in args.items() if name not in ("period", "date")}

    groups = [list(group) for _, group in groupby(wanted, timeless)]
    return groups if all(len(group) > 1 for group in groups) else [list(wanted)]

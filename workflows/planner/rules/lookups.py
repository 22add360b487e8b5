"""Plans a question's clause about records or the weather, as calls and the sums on them."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import combinations, groupby
from typing import Any, NamedTuple

from orchestration.core.records.actions import QUERY
from orchestration.core.records.kinds import DAY, KINDS
from orchestration.core.records.measures import mixed_units
from orchestration.core.util.periods import WEEKDAYS, parse_period
from workflows.planner.draft import Draft
from workflows.planner.rules import frames, queries, shares
from workflows.planner.rules.filters import Manner
from workflows.planner.rules.measures import Reading
from workflows.planner.rules.overlaps import are_apart
from workflows.planner.rules.scanner import Scanner, Token
from workflows.planner.rules.tokens import WEATHER, tidy
from workflows.planner.rules.vocabulary import NOW
from workflows.planner.steps import MAX_STEPS, CannotPlan, as_literal, map_texts, value_of
from workflows.planner.tools.toolbox import Toolbox
from workflows.planner.tools.weather import GET_WEATHER

_PAST = re.compile(r"\b(was|were|did|rained)\b|었|았|했|땠|왔", re.IGNORECASE)
_AN_ORDER = re.compile(r"(?i)(approve|cancel|close|execute|pay|reject|resolve|send|start)\b")
_ADD_UP = ("count", "sum")


class Lookup(NamedTuple):
    tool: str
    args: dict[str, Any]
    units: frozenset[str] = frozenset()  # the currencies or symbols that its rows are in


def _only(tokens: Sequence[Token], kind: str) -> str:
    found = {token.value: token.text for token in tokens if token.kind == kind}
    if len(found) > 1:
        one, other, *_ = found.values()
        raise CannotPlan(f"I cannot tell how “{one}” and “{other}” go together.")
    return str(next(iter(found), ""))


def _of_weather(tokens: Sequence[Token], period: str, now: datetime) -> list[Lookup]:
    if odd := [t for t in tokens if t.kind in ("choice", "name", "begun", "limit", "bound", "of")]:
        raise CannotPlan(f"I do not know what “{odd[0].text}” means for the weather.")
    if not (place := _only(tokens, "place")):
        raise CannotPlan("Say which place, such as “the weather in Seoul”.")
    measure = _only([Token("m", each, t.text) for t in tokens for each in t.says(WEATHER)], "m")
    asked = {"measure": measure} if measure else {}
    return [
        Lookup(GET_WEATHER.name, {"place": as_literal(place), "date": day, **asked})
        for day in _days(period, now)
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
    if order := _AN_ORDER.match(clause):
        raise CannotPlan(f"I can look things up, but not “{order[0].lower()}” them.")
    was_weather = any(WEATHER in t.says("kind") for f in draft.frames for slot in f for t in slot)
    scanned = Scanner(clause, toolbox.site, now.date()).tokens()
    intents, tokens = tidy(scanned, toolbox.site, after_weather=was_weather)
    measures = {each for token in tokens for each in token.says("measure")}
    adds = measures & {"total", "total_of"} or ("joint", "plus") in [each[:2] for each in tokens]
    roles = ["total"] if adds and "compare" not in intents else []
    draft.frames = frames.frames_of(tokens, draft.frames)
    periods = {token.value for token in tokens if token.kind == "period"}
    wanted: dict[str, Lookup] = {}
    wholes = set[str]()
    for words in (each for frame in draft.frames for each in frames.combinations(frame)):
        period = _only([token for token in words if token.value != NOW], "period")
        if not period and len(periods) > 1 and any(token.value == NOW for token in words):
            period = "today"
        if any(WEATHER in token.says("kind") for token in words):
            if period in WEEKDAYS and not _PAST.search(clause):
                period = f"coming {period}"
            found = _of_weather(words, period or "today", now)
            wanted |= {draft.once(lookup.tool, lookup.args): lookup for lookup in found}
            roles += ["average"] if "average" in measures else []
            continue
        if re.search(r"\bwill\b", clause, re.IGNORECASE):
            raise CannotPlan("I know only what has happened, and not what will.")
        if place := _only(words, "place"):
            raise CannotPlan(f"I do not understand “{place}”.")
        if period and (since := parse_period(period, now).since) and since > now:
            raise CannotPlan(f"I know only what has happened, and “{period}” is yet to come.")
        manner = Manner(intents | (periods & {NOW}) | _dating(words), period, toolbox.site)
        dropped = "measure" if "list" in intents and not measures else ""  # “then list them”
        reading = queries.read([t for t in words if t.is_meaningful and t.kind != dropped], manner)
        tool = toolbox.name_of(QUERY)
        if "share" in intents:
            part, whole = shares.part_and_whole(words, reading)
            if len(toolbox.site.units(whole, now)) > 1:
                raise _mixed(whole)
            ids = [draft.once(tool, map_texts(each, as_literal)) for each in (part, whole)]
            share = "round({} / {} * 100, 1)".format(*map(value_of, ids))
            wanted[draft.calculate(share, "share")] = Lookup(tool, reading.args)
            wholes.add(ids[1])
            continue
        lookup = Lookup(tool, reading.args, toolbox.site.units(reading.args, now))
        wanted[_figure(lookup, reading, draft)] = lookup
        roles += ["average"] if reading.is_averaged_after and not reading.group else []
    if not wanted:
        raise CannotPlan("I cannot tell what that is about.")
    if len(wholes) > 1:  # shares of different wholes do not add up
        roles = [each for each in roles if each != "total"]
    elif not (roles or "compare" in intents) and _are_parts_of_one(list(wanted.values())):
        roles = ["total"]
    draft.figures = list(wanted)
    draft.latest = _conclusions(wanted, set(roles), intents, draft, now) or draft.figures


def _dating(words: Sequence[Token]) -> set[str]:
    """In “blocked runs from today” and “today's blocked runs”, today does not just mean now."""
    for at, word in enumerate(words):
        if word.value == "today" and words[at + 1 :]:
            is_possessive = words[at + 1].lead.startswith(("'", "\u2019"))
            if is_possessive or (at and any(each.says("choice") for each in words[at:])):
                return {"dating"}
        if word.value == "today" and re.search(r"\b(?:from|of)\b", word.lead.replace("as of", "")):
            return {"dating"}
    return set()


def _per(args: dict[str, Any]) -> str:
    amount = KINDS[args["kind"]].amount(args.get("of", ""))
    return amount.per if amount else ""


def _mixed(args: dict[str, Any]) -> CannotPlan:
    return CannotPlan(mixed_units(_per(args)).detail)


def _figure(lookup: Lookup, reading: Reading, draft: Draft) -> str:
    is_arranged = reading.group or "top" in lookup.args
    is_by_unit = reading.group == _per(lookup.args) and not reading.is_averaged_after
    if len(lookup.units) > 1 and is_arranged and not is_by_unit:
        raise _mixed(lookup.args)
    found = draft.once(lookup.tool, map_texts(lookup.args, as_literal))
    if not (reading.is_averaged_after and reading.group):
        return found
    if reading.group == DAY and not reading.period:
        raise CannotPlan("Say which days, such as “the last 7 days”.")
    groups = f"{{{{ steps.{found}.group_count }}}}"
    return draft.calculate(f"round({value_of(found)} / {groups}, 2)", "average")


def _are_parts_of_one(calls: Sequence[Lookup]) -> bool:
    """Whether they differ only in a name of which each row has one: “refunds and invoices”."""
    first, *others = (each.args for each in calls)
    if not others or "kind" not in first or {"top", "group_by"} & first.keys():
        return False
    kind, filters = KINDS[first["kind"]], first.get("filters", {})
    names = [name for name in filters if name not in kind.choices and kind.column(name)]
    return first.get("measure", "count") in _ADD_UP and any(
        all(each | {"filters": each["filters"] | {name: filters[name]}} == first for each in others)
        for name in names
        if all(name in each.get("filters", ()) for each in others)
    )


def _conclusions(
    wanted: dict[str, Lookup], roles: set[str], intents: set[str], draft: Draft, now: datetime
) -> list[str]:
    ids, calls = list(wanted), [each[:2] for each in wanted.values()]
    if len(ids) > 1 and len({unit for each in wanted.values() for unit in each.units}) > 1:
        if "compare" in intents:
            raise _mixed(next(each.args for each in wanted.values() if each.units))
        return []  # each figure stands in its own currency
    shapes = {
        (t, *(a.get(name) for name in ("kind", "measure", "of", "group_by"))) for t, a in calls
    }
    is_plain = not any({"top", "group_by"} & args.keys() for _, args in calls)
    if len(ids) == 1 or any(
        a.get("measure", "count") not in _ADD_UP for _, a in calls if "kind" in a
    ):
        roles = roles - {"total"}  # “the total number of runs”, and averages, which do not add up
    pairs = combinations((args for _, args in calls), 2)
    if "total" in roles and len(shapes) == 1 and not all(are_apart(*two, now) for two in pairs):
        raise CannotPlan("Those can overlap, so I cannot add them up. Ask for each.")
    if "total" in roles and len({args.get("measure") for _, args in calls}) > 1:
        raise CannotPlan("I cannot add a count to an amount. Ask for each.")
    found = [draft.combine(role, ids) for role in ("total", "average") if role in roles]
    is_daily = len({args.get("date") for _, args in calls}) > 3
    is_alike = len(shapes) == 1 and len(ids) > 1 and is_plain and not (roles or is_daily)
    if "compare" in intents or is_alike:
        found += [draft.combine("difference", group) for group in _to_compare(wanted)]
    return found


def _to_compare(wanted: dict[str, Lookup]) -> Sequence[list[str]]:
    """Two things on two days make two comparisons, one for each thing."""

    def timeless(step_id: str) -> tuple[str, dict[str, object]]:
        tool, args, _ = wanted[step_id]
        return tool, {name: each for name, each in args.items() if name not in ("period", "date")}

    groups = [list(group) for _, group in groupby(wanted, timeless)]
    return groups if all(len(group) > 1 for group in groups) else [list(wanted)]

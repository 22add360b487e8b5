"""Decides whether a question's figures are added up, averaged or compared, and adds those steps."""

from collections.abc import Mapping
from datetime import datetime
from itertools import combinations, groupby
from typing import Any, NamedTuple

from orchestration.core.records.kinds import KINDS
from orchestration.core.records.measures import mixed_units
from orchestration.core.records.overlap import apart_by
from workflows.planner.draft import Draft
from workflows.planner.steps import CannotPlan


class Figure(NamedTuple):
    args: Mapping[str, Any]  # of a query, or of a day's weather
    units: frozenset[str] = frozenset()  # the currencies or symbols that its rows are in
    whole: str = ""  # the step of which it is a share
    may_be_averaged: bool = True

    @property
    def unit_field(self) -> str:
        amount = KINDS[self.args["kind"]].amount(self.args.get("of", ""))
        return amount.per if amount else ""


def conclude(
    figures: Mapping[str, Figure], asked: set[str], draft: Draft, now: datetime
) -> list[str]:
    """`asked` may hold `total`, `average` and `compare`. Figures that are alike are compared."""
    ids, each_one, compares = list(figures), list(figures.values()), "compare" in asked
    if ids[1:] and len({unit for each in each_one for unit in each.units}) > 1:
        if compares:
            raise CannotPlan(mixed_units(next(e.unit_field for e in each_one if e.units)).detail)
        return []  # each figure stands in its own currency
    calls = [each.args for each in each_one]
    if compares and len({"of" in each for each in calls if "kind" in each}) > 1:
        raise CannotPlan("I cannot compare a count with an amount. Ask for each.")
    may_add = not compares and len({each.whole for each in each_one}) == 1
    roles = ["total"] if may_add and _add_up(calls, now, is_asked="total" in asked) else []
    if "average" in asked and any(each.may_be_averaged for each in each_one):
        roles.append("average")
    found = [draft.combine(role, ids) for role in roles]
    is_daily = len({each.get("date") for each in calls}) > 3
    is_alike = ids[1:] and not (is_daily or _differing(calls) & {"kind", "measure", "of"})
    if compares or (is_alike and _are_plain(calls) and not roles):
        # Two things on two days make two comparisons, one for each thing.
        timeless = {at: {**each.args, "period": "", "date": ""} for at, each in figures.items()}
        groups = [list(group) for _, group in groupby(ids, timeless.get)]
        groups = groups if all(each[1:] for each in groups) else [ids]
        found += [draft.combine("difference", each) for each in groups]
    return found


def _are_plain(calls: list[Mapping[str, Any]]) -> bool:
    return not any({"top", "group_by"} & each.keys() for each in calls)


def _differing(calls: list[Mapping[str, Any]]) -> set[str]:
    return {key for a, b in combinations(calls, 2) for key in {*a, *b} if a.get(key) != b.get(key)}


def _add_up(calls: list[Mapping[str, Any]], now: datetime, *, is_asked: bool) -> bool:
    """“Refunds and invoices” are added unasked, since they differ only in a name."""
    queries = [each for each in calls if "kind" in each]
    if not calls[1:] or any(each.get("measure", "sum") != "sum" for each in queries):
        return False
    if (differing := _differing(calls)) & {"measure", "of"}:
        return False  # they are not in one unit
    apart = {apart_by(*two, now) for two in combinations(queries, 2)}
    if is_asked and "" in apart:
        raise CannotPlan("Those can overlap, so I cannot add them up. Ask for each.")
    names = _differing([each.get("filters", {}) for each in calls])
    is_by_name = apart == {"name"} and len(names) == 1 and differing == {"filters"}
    return is_asked or (is_by_name and _are_plain(calls))

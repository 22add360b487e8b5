"""Plans a clause about records or the weather: its calls, and what is worked out from them."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from orchestration.core import record_actions
from workflows.planner.rules import calls, frames, tidying
from workflows.planner.rules.calls import Lookup
from workflows.planner.rules.draft import Draft
from workflows.planner.rules.scanning import Scanner
from workflows.planner.steps import CannotPlan, value_of
from workflows.planner.tools.toolbox import Toolbox

_COUNTING = {"count", "compare", "total", "average", "share", "daily"}
_PAST = re.compile(r"\b(was|were|did|rained)\b|었|았|했|땠|왔", re.IGNORECASE)


def plan(clause: str, draft: Draft, toolbox: Toolbox, now: datetime) -> None:
    was_weather = any(t.value == tidying.WEATHER for f in draft.frames for slot in f for t in slot)
    scanned = Scanner(clause, toolbox.names, now.date()).tokens()
    intents, tokens = tidying.tidy(scanned, after_weather=was_weather)
    if any(token[:2] == ("joint", "plus") for token in tokens) and "compare" not in intents:
        intents.add("total")
    draft.frames = frames.frames_of(tokens, draft.frames)
    periods = {token.value for token in tokens if token.kind == "period"}
    manner = calls.Manner(
        now,
        lists="list" in intents and not intents & _COUNTING,
        daily="daily" in intents,
        looks_back=bool(_PAST.search(clause)),
        has_other_periods=len(periods) > 1,
    )
    wanted: dict[str, Lookup] = {}
    for frame in draft.frames:
        for combination in frames.combinations(frame):
            for lookup in calls.lookups(combination, manner):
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

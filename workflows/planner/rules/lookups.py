"""Plans a clause about records or the weather, with a step for each figure that it asks for."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from orchestration.core.records.actions import QUERY
from orchestration.core.records.kinds import DAY
from orchestration.core.records.measures import mixed_units
from orchestration.core.util.periods import parse_period
from workflows.planner.draft import Draft
from workflows.planner.rules import frames, grammar, queries
from workflows.planner.rules.filters import only
from workflows.planner.rules.measures import Reading
from workflows.planner.rules.scanner import scan
from workflows.planner.rules.vocabulary import Word
from workflows.planner.steps import MAX_STEPS, CannotPlan, as_literal, map_texts, value_of
from workflows.planner.tools.toolbox import Toolbox
from workflows.planner.tools.weather import GET_WEATHER
from workflows.planner.totals import Figure, conclude

# What an intent replaces in the clause before, as “then list them” does its count.
_REPLACES = {"list": "measure", "now": "period", "ever": "period"}


def plan(clause: str, draft: Draft, toolbox: Toolbox, now: datetime) -> None:
    words = list(scan(clause, toolbox.site, now.date()))
    before = [word for frame in draft.frames for slot in frame for word in slot]
    if said := {each for word in before for each in (word.value, *word.meanings[0])}:
        words.append(Word("", [{"small": "", "after": each} for each in said]))
    words = grammar.apply(words)
    intents = {each for word in words for each in word.says("intent")}
    stale = {role for intent, role in _REPLACES.items() if intent in intents}
    earlier = [[slot for slot in each if slot[0].role not in stale] for each in draft.frames]
    draft.frames = frames.frames_of([w for w in words if not w.says("small")], earlier)
    figures: dict[str, Figure] = {}
    for asked in (each for frame in draft.frames for each in frames.combinations(frame)):
        if any(word.says("weather") and word.says("kind") for word in asked):
            figures |= {draft.once(GET_WEATHER.name, e): Figure(e) for e in _weather(asked, now)}
        else:
            figures |= _of_records(queries.read(asked, intents, toolbox.site), draft, toolbox, now)
    if not figures:
        raise CannotPlan("I cannot tell what that is about.")
    draft.figures = list(figures)
    draft.latest = conclude(figures, intents, draft, now) or draft.figures


def _weather(words: Sequence[Word], now: datetime) -> Iterator[dict[str, str]]:
    said = [{**word.meanings[0], "text": word.text} for word in words]
    if odd := [w.text for w in words if w.role not in ("kind", "place", "period", "measure")]:
        raise CannotPlan(f"I do not know what “{odd[0]}” means for the weather.")
    if not (place := only(said, "place")):
        raise CannotPlan("Say which place, such as “the weather in Seoul”.")
    period = only(said, "period") or "today"
    measure = {"measure": it} if (it := only(said, "weather", ("high", "low", "rain"))) else {}
    span = parse_period(period, now)
    if not 0 < len(days := span.days(now.date())) <= MAX_STEPS:
        raise CannotPlan(f"I can go over 1 to {MAX_STEPS} days, and not over “{period}”.")
    # A single day keeps its name, so that “today” can be the place's own.
    for day in [period] if len(days) == 1 and span.until and " to " not in period else days:
        yield {"place": as_literal(place), "date": str(day), **measure}


def _of_records(
    reading: Reading, draft: Draft, toolbox: Toolbox, now: datetime
) -> dict[str, Figure]:
    if reading.period and (since := parse_period(reading.period, now).since) and since > now:
        raise CannotPlan(f"I know only what has happened, and “{reading.period}” is yet to come.")
    is_share, is_averaged = "share" in reading.intents, reading.is_averaged_after
    calls = queries.part_and_whole(reading) if is_share else [reading.args]
    units = toolbox.site.units(calls[-1], now)
    figure = Figure(reading.args, units, may_be_averaged=is_averaged and not reading.group)
    is_arranged = is_share or reading.group or "top" in reading.args
    if len(units) > 1 and is_arranged and (reading.group != figure.unit_field or is_averaged):
        raise CannotPlan(mixed_units(figure.unit_field).detail)
    ids = [draft.once(toolbox.name_of(QUERY), map_texts(each, as_literal)) for each in calls]
    if is_share:
        share = "round({} / {} * 100, 1)".format(*map(value_of, ids))
        return {draft.calculate(share, "share"): figure._replace(whole=ids[1], units=frozenset())}
    if not (is_averaged and reading.group):
        return {ids[0]: figure}
    if reading.group == DAY and not reading.period:
        raise CannotPlan("Say which days, such as “the last 7 days”.")
    average = f"round({value_of(ids[0])} / {{{{ steps.{ids[0]}.group_count }}}}, 2)"
    return {draft.calculate(average, "average"): figure}

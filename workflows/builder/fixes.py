"""Suggests one-click fixes for a draft's faults.

None declares a write `idempotent`, or leads `unknown` past an approval.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from workflows.builder import edits
from workflows.builder.sheet import Place, Sheet, Way
from workflows.checker import Finding
from workflows.language import tree
from workflows.language.definition import CHILD_RUN
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.spelling import code
from workflows.language.steps.base import kind_of
from workflows.language.steps.end import End

VISITS = 3
_MOST_TEAMS = 4
_GIVE_UP = "tell the owner and fail"
_MEANT = re.compile(r"Did you mean `([^`…]+)`\?")
_STRANGE_KEY = re.compile("` is (not a key of|no kind of step|not an argument of)")
_MISTYPED = re.compile("` must be (a mapping|a list|true or false), not ")


def skips_approval(place: Place, target: str) -> bool:
    """Whether `unknown` would, if it led to the target. In doubt, it is taken to."""
    body, step = place.body, place.step
    there = body.steps.get(target)
    if there is None:
        return True
    ending = there.step
    if isinstance(ending, End) and ending.status != "succeeded":
        return False
    others = [each.target for each in step.exits if each.label != "unknown"]
    answers = [each for each in step.exits if each.label not in ("else", "unknown")]
    if not answers or _may_ask(body, others, avoiding=(target, step.id)):
        return True
    # The answer can be carried out of a body, to an approval that comes after it.
    return not _asks(there) and any(
        _may_ask(inner.outer, [each.target for each in inner.holder.exits])
        for inner in body.outwards()
        if inner.outer and inner.holder
    )


def _may_ask(body: BodyOutline, starts: Iterable[str], avoiding: Collection[str] = ()) -> bool:
    pending, seen = list(starts), set(avoiding)
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        step = body.steps.get(name)
        if step is None or _asks(step):
            return True
        pending += [each.target for each in (*step.exits, step.limit and step.limit.then) if each]
    return False


def _asks(step: StepOutline) -> bool:
    return (
        kind_of(step).asks_a_person
        # An event can be someone's consent, and a step that cannot be read might be anything.
        or step.kind in ("wait_for", None)
        or any(request.action.text == CHILD_RUN for request in step.requests)
        or any(_asks(inner) for body in step.bodies.values() for inner in body.steps.values())
    )


@dataclass(frozen=True)
class Fix:
    label: str
    apply: Callable[[], object]  # changes the sheet that it was made for


def fixes_for(sheet: Sheet, finding: Finding) -> list[Fix]:
    if not sheet.is_editable:
        return []
    place = sheet.place_of(finding)
    return [*_of_names(sheet, finding), *(_of_step(sheet, place, finding) if place else ())]


def time_for_loop(place: Place, loop: Finding) -> str:
    """Long enough for the waits of every visit, so that the count is what ends it."""
    waits = (place.body.steps[name].waits or timedelta(0) for name in loop.steps)
    days = math.floor(sum(waits, timedelta(0)) * VISITS / timedelta(days=1)) + 1
    return f"{max(days, 7) if place.step.kind == 'block' else days}d"


def _of_names(sheet: Sheet, finding: Finding) -> Iterator[Fix]:
    put, at = partial(tree.put, sheet.value), finding.at
    meant = found[1] if (found := _MEANT.match(finding.fix)) else None
    if finding.code == "no-deciders":
        for team in sorted(sheet.site.teams) if len(sheet.site.teams) <= _MOST_TEAMS else []:
            yield Fix(f"Let only {code(team)} decide", partial(put, (*at, "deciders"), team))
    if finding.code == "no-owner" or (finding.code == "unknown-team" and not meant):
        teams = sorted(sheet.site.teams) if len(sheet.site.teams) <= _MOST_TEAMS else []
        yield from (Fix(f"Give it to {code(team)}", partial(put, at, team)) for team in teams)
    elif finding.code == "unknown-step" and meant:
        place = sheet.place_of(finding)
        inner = place.step.bodies.values() if place else [sheet.outline.body]
        for way in (*(sheet.ways_from(place) if place else ()), *map(sheet.start_of, inner)):
            is_it = finding.message.startswith(f"{code(way.label)} leads to {code(way.target)},")
            if is_it and not (place and way.label == "unknown" and skips_approval(place, meant)):
                yield Fix(f"Lead it to {code(meant)}", partial(put, way.at, meant))
    elif (
        finding.code.startswith("unknown-") and meant and isinstance(tree.get(sheet.value, at), str)
    ):
        if tree.get(sheet.value, at) in finding.message:
            yield Fix(f"Use {code(meant)}", partial(put, at, meant))
    elif (
        finding.code == "invalid"
        and at
        and isinstance(holder := tree.get(sheet.value, at[:-1]), dict)
    ):
        is_strange = _STRANGE_KEY.search(finding.message)
        place, target = sheet.place_of(finding), str(holder.get(at[-1]))
        is_unsafe = meant == "unknown" and place and skips_approval(place, target)
        if is_strange and meant and meant not in holder and not is_unsafe:
            yield Fix(
                f"Call it {code(meant)}", partial(tree.rename_key, holder, str(at[-1]), meant)
            )
        elif is_strange or _MISTYPED.search(finding.message):
            yield Fix(f"Remove {code(at[-1])}", partial(put, at, None))


def _of_step(sheet: Sheet, place: Place, finding: Finding) -> Iterator[Fix]:
    put, ways = partial(tree.put, sheet.value), {way.label: way for way in sheet.ways_from(place)}
    lacking = next((way for way in ways.values() if way.at == finding.at and not way.target), None)
    if lacking:
        yield from _of_lacking_way(sheet, place, lacking, ways)
    elif finding.code == "unbounded-wait":
        yield Fix("Wait at most 2 days", partial(put, finding.at, "2d"))
    elif finding.code == "unbounded-loop":
        within = time_for_loop(place, finding)
        label = f"Allow {VISITS} visits within {within}, then {_GIVE_UP}"
        if place.step.limit:
            label = "Complete the limit" if place.step.limit.lacks else f"At the limit, {_GIVE_UP}"
        yield Fix(label, partial(_limit, sheet, place, within))
    elif finding.code in ("unsafe-retry", "recursive-recovery"):
        label = "On failure, ask for a review and rerun once"
        yield Fix(label, partial(put, ways["on_failure"].at, "review"))
    elif finding.code == "unreachable":
        yield Fix("Remove the step", partial(edits.remove_step, sheet, place))


def _of_lacking_way(sheet: Sheet, place: Place, way: Way, ways: dict[str, Way]) -> Iterator[Fix]:
    def end(status: str) -> None:
        tree.put(sheet.value, way.at, edits.end_step(sheet, place.body_at, status))

    if way.label in ("else", "unknown"):
        yield Fix("Ask a person, then check again", partial(_ask_a_person, sheet, place, way))
    otherwise = ways["else"].target if way.label == "unknown" else None
    if otherwise and not skips_approval(place, otherwise):
        label = f"Treat it as a no, and go to {code(otherwise)}"
        yield Fix(label, partial(tree.put, sheet.value, way.at, otherwise))
    is_setback = way.label in ("unknown", "on_timeout", "limit", "else")
    status = "failed" if is_setback else "cancelled" if way.label == "rejected" else "succeeded"
    yield Fix(
        _GIVE_UP.capitalize() if status == "failed" else f"End as {status}", partial(end, status)
    )


def _giving_up(sheet: Sheet, place: Place) -> str:
    """A failed end alerts the owner. In a body, the step around it asks for a review."""
    return edits.end_step(sheet, place.body_at, "failed")


def _limit(sheet: Sheet, place: Place, within: str) -> None:
    at, old = tree.locate(sheet.value, place.at, "limit"), place.step.limit
    wanted: dict[str, object] = {"visits": VISITS, "within": within}
    if old:
        wanted = {key: wanted[key] for key in old.lacks}
    if not (old and old.lacks and old.then):
        wanted["then"] = _giving_up(sheet, place)
    for key, value in wanted.items():
        tree.put(sheet.value, tree.locate(sheet.value, at, key), value)


def _ask_a_person(sheet: Sheet, place: Place, way: Way) -> None:
    condition = tree.under(tree.get(sheet.value, place.at), "if")
    about = f"“{condition}”" if isinstance(condition, str) and "{{" not in condition else "A check"
    trouble = "cannot be evaluated" if way.label == "unknown" else "does not hold"
    name = edits.free_name(edits.steps_of(sheet, place.body_at), f"ask_about_{place.name}")
    give_up = _giving_up(sheet, place)
    step = {
        "block": f"{about} {trouble}. Correct the data, and resume.",
        "limit": {"visits": VISITS, "within": "7d", "then": give_up},
        "next": place.name,
    }
    edits.add_step(sheet, edits.Gap(place.body, [way], place), name, step)

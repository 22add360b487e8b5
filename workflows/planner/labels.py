"""Puts a plan's step into words, from the call that it really makes."""

from collections.abc import Mapping, Sequence
from typing import Any

from orchestration.core import record_actions
from orchestration.core.util.words import describe, shorten
from workflows.planner.steps import Step, filled, results_of
from workflows.planner.tools.calculate import CALCULATE
from workflows.planner.tools.search import SEARCH_WEB
from workflows.planner.tools.weather import GET_WEATHER
from workflows.planner.wording import period_in, say, word_in


def records_of(tool: str) -> record_actions.Records | None:
    verb, _, name = tool.partition("_")
    return record_actions.KINDS.get(name) if verb in ("count", "list") else None


def label(step: Step, steps: Sequence[Step], language: str) -> str:
    args = filled(step.args, results_of(steps))
    own = step.result if isinstance(step.result, dict) and not step.answered_by else {}
    if kind := records_of(step.tool):
        text = _of_records(kind, args, own, language)
    elif step.tool == GET_WEATHER.name:
        day = _with_dates(period_in(language, str(args.get("date", "today"))), own.get("date"))
        text = say(language, "weather", place=own.get("place", args.get("place")), date=day)
    elif step.tool == SEARCH_WEB.name:
        text = say(language, "search", query=args.get("query"))
    elif step.role == "share":
        part = next(each for each in steps if each.id == step.needs[0])
        text = say(language, "share", of=_lowered(label(part, steps, language)))
    elif step.tool == CALCULATE.name:
        text = say(language, step.role or "calculate")
    else:
        given = ", ".join(f"{name} {describe(value)}" for name, value in args.items())
        return shorten(f"{step.tool} ({given})" if given else step.tool, 300)
    return text[:1].upper() + text[1:]


def contrast(step: Step, among: Sequence[Step], steps: Sequence[Step], language: str) -> str:
    """The few words that tell it from the steps that it is compared with."""
    if all(each.role == "share" for each in among):
        by_id = {each.id: each for each in steps}
        return contrast(by_id[step.needs[0]], [by_id[e.needs[0]] for e in among], steps, language)
    if len({each.tool for each in among}) > 1:
        return _lowered(label(step.model_copy(update={"result": None}), steps, language))
    differing = [
        period_in(language, str(value))
        if name in ("period", "date")
        else word_in(language, str(value))
        for name, value in filled(step.args, results_of(steps)).items()
        if name != "expression" and any(each.args.get(name) != step.args[name] for each in among)
    ]
    return " ".join(differing) or step.id


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def _with_dates(words: str, dates: str | None, zone: str = "") -> str:
    if not dates:
        return words
    return f"{dates}{zone}" if words.replace(" to ", " ~ ") == dates else f"{words} ({dates}{zone})"


def _of_records(
    kind: record_actions.Records, args: Mapping[str, Any], result: Mapping[str, Any], language: str
) -> str:
    chosen = {name: str(args[name]) for name in kind.choices if args.get(name)}
    things = [word_in(language, word) for word in (*chosen.values(), kind.name)]
    names = [f"({name} {args[name]})" for name in kind.names if args.get(name)]
    when = []
    if args.get("period"):
        period, zone = period_in(language, str(args["period"])), result.get("time_zone", "UTC")
        when = [_with_dates(period, result.get("period"), f" {zone}")]
        # “Failed runs yesterday” needs no verb, because the status has said which date it is.
        choices = [kind.choices[name].get(value) for name, value in chosen.items()]
        if args.get("dated") or not any(choice and choice.dated for choice in choices):
            verb = word_in(language, str(args.get("dated") or next(iter(kind.dates))))
            when = [*when, verb] if language == "ko" else [verb, *when]
    return " ".join([*when, *things, *names] if language == "ko" else [*things, *names, *when])

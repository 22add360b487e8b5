"""Tries each meaning of each word, and asks which is meant if more than one query results."""

import re
from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any

from orchestration.core.records.kinds import KINDS
from workflows.planner.rules.measures import Reading
from workflows.planner.rules.vocabulary import Word
from workflows.planner.site import Site
from workflows.planner.steps import Ambiguous, CannotPlan

_MOST_READINGS = 2000


def read(words: Sequence[Word], intents: set[str], site: Site) -> Reading:
    if prod(len(word.meanings) for word in words) > _MOST_READINGS:
        raise CannotPlan("That has too many readings. Ask one thing at a time.")
    if not any(word.says(key) for word in words for key in ("kind", "choice", "is", "prefers")):
        raise CannotPlan("I cannot tell what that is about.")
    found: dict[int, dict[str, Reading]] = {}  # by weakness, then by query
    refusals = []
    for said in product(*([{**m, "text": word.text} for m in word.meanings] for word in words)):
        named = [m[key] for key in ("kind", "implies") for m in said if key in m][:1]
        preferred = [m["prefers"] for m in said if "prefers" in m and not named]
        for kind in KINDS.keys() & named if named else KINDS:
            try:
                reading = Reading(KINDS[kind], said, intents, site)
            except CannotPlan as refusal:
                refusals.append(refusal)
                continue
            weakness = sum(int(m.get("weak", 0)) for m in said) + (kind not in (preferred or KINDS))
            found.setdefault(weakness, {}).setdefault(repr(reading.args), reading)
    if not found:
        raise next(iter(refusals), CannotPlan("I cannot tell what that is about."))
    best, *others = readings = list(found[min(found)].values())
    if others:
        pairs = zip(best.said, others[0].said, strict=True)
        word = next((one["text"] for one, other in pairs if one != other), "")
        if len(set(names := [_name(each, word) for each in readings])) < len(names):
            raise CannotPlan(f"“{word}” can mean several things here. Put it another way.")
        raise Ambiguous(word, names)
    # A cancelled subscription may be a run of cancel-subscription that succeeded.
    status, runs = best.filters.get("status", ""), _name(best, "")
    verbs = (re.escape(each["own_verb"]) for each in best.said if "own_verb" in each)
    if any(re.fullmatch(rf"{verb}.?e?d", status) for verb in verbs):
        raise CannotPlan(f"Do you mean “succeeded {runs}”, or “{status} {runs}”?")
    return best


def _name(reading: Reading, word: str) -> str:
    """What to write in the word's place, to get this reading alone."""
    if reading.kind.name == "runs" and "workflow" in reading.filters:
        return f"{reading.filters['workflow']} runs"
    is_distinct = reading.args.get("measure") == "distinct"
    return f"different {word}" if is_distinct else reading.kind.noun or reading.kind.name


def part_and_whole(reading: Reading) -> tuple[dict[str, Any], dict[str, Any]]:
    """A share's two queries. The whole lacks what the words that are marked `part` add."""
    part = {name: each for name, each in reading.args.items() if name != "top"}
    own = {key for key, is_part in reading.is_part.items() if is_part}
    if {"period", "part"} <= {key for m in reading.said if "period" in m for key in m}:
        own.add(("", "period"))
    elif reading.period:
        part["dated"] = reading.first_date  # or the part would not be a part of the whole
    whole = {name: each for name, each in part.items() if ("", name) not in own}
    for name in ("filters", "without"):
        whole[name] = {k: each for k, each in part.get(name, {}).items() if (name, k) not in own}
    bounds = zip((m for m in reading.said if "test" in m), part.get("bounds", ()), strict=True)
    whole["bounds"] = [bound for meaning, bound in bounds if "part" not in meaning]
    whole = {name: each for name, each in whole.items() if each}
    is_plain = part.get("measure", "count") in ("count", "sum") and not reading.group
    if whole == part or not is_plain or (reading.is_audited and reading.period):
        raise CannotPlan("Say which share, such as “what percent of refunds failed”.")
    return part, whole

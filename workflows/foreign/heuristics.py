"""Guesses whether a loop in another tool's workflow is bounded, and whether a step writes."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import networkx as nx

from workflows.foreign.comparisons import Condition, Test, is_number, words_in
from workflows.foreign.model import Flow, Step, Way, Write
from workflows.language.spelling import code
from workflows.language.templates import walk

_LONGEST_CODE = 20_000
# `tries + 1`, `tries++`, `(tries || 0) + 1`, `json["tries"] -= 1` and `MathAdd($.tries, -1)`.
# A minus with no space before it is more likely a hyphen.
_STEPPED = re.compile(
    r"""\b([A-Za-z_]\w+)["'\])\s]{0,6}(?:(?:\|\||\?\?)\s*\d+\s*\)\s*)?"""
    r"(\+|(?<!\w)-|-(?=[-=]))(?:[+-]|=?\s*\d)"
    r"|MathAdd\([^,()]{0,200}?(\w+)\s*,\s*(-?)\s*\d"
)
_RISES_BY_ITSELF = re.compile(
    r"\$runIndex|\.runIndex|\bloopCounter\b"
    r"|\$now\b|\$millis\(|\bnow\(|currentTimeMillis|new Date\(\)|State\.EnteredTime"
)
_COUNTING = {
    "attempt",
    "attempts",
    "retry",
    "retries",
    "tries",
    "counter",
    "iteration",
    "iterations",
}
_COUNTING |= {
    "index",
    "count",
    "elapsed",
    "deadline",
    "polls",
    "loop",
    "loops",
    "round",
    "rounds",
    "turn",
}
_GIVING_UP = {"attempts", "retries", "tries", "max", "limit", "timeout", "timed", "times"}
_MAKING = {"create", "duplicate", "initialize", "initialise"}
_PAGING = {"cursor", "page", "pages", "paging", "pagination", "offset", "truncated", "more"}
_PAGING |= {"iterator", "remaining", "continuation", "marker", "evaluated"}
_WRITING = {"send", "post", "create", "add", "append", "insert", "publish", "reply", "invite"}
_WRITING |= {"charge", "pay", "refund", "transfer", "book", "reserve", "ship", "submit", "notify"}
_WRITING |= {"debit", "deduct", "upload", "tweet", "place", "issue", "forward"}
_READING = {"get", "search", "query", "graphql", "list", "fetch", "find", "check", "read", "status"}
_READING |= {"completions", "generate", "embeddings", "scrape", "extract", "lookup", "validate"}
_READING |= {"verify", "token", "login", "translate", "transcriptions", "classify", "analyze"}
_READING |= {"openai", "anthropic", "perplexity", "generativelanguage", "openrouter", "upsert"}


def counters_in(value: Any, assigned: str = "") -> dict[str, int]:
    """The names that an expression, some code or any text in a mapping steps up or down."""
    counts: dict[str, int] = {}
    for at, text in walk(value, (assigned,)):
        for found in _STEPPED.finditer(text[:_LONGEST_CODE]) if isinstance(text, str) else ():
            sign = -1 if "-" in (found[2], found[4]) else 1
            name = str(at[-1]).removesuffix(".$").rpartition(".")[2]
            counts |= dict.fromkeys(filter(None, (found[1] or found[3], name)), sign)
    return counts


def lasting_ways(step: Step, counters: Mapping[str, int]) -> list[Way]:
    """Those that can still be taken once the loop's counters and clocks have run on for ever."""
    lasting = []
    for way in sorted(step.ways, key=lambda each: each.is_default):
        in_the_end = _in_the_end(way.condition, counters) if way.condition else None
        if in_the_end is not False and not way.runs_out:
            lasting.append(way)
        if in_the_end:
            return [
                *lasting,
                *(each for each in step.ways if each.on_failure or each.condition is way.condition),
            ]
    return lasting


def _in_the_end(condition: Condition, counters: Mapping[str, int]) -> bool | None:
    truths = {_settles(test, counters) for test in condition.tests}
    deciding = not condition.needs_all
    return deciding if deciding in truths else not deciding if truths == {not deciding} else None


def _settles(test: Test, counters: Mapping[str, int]) -> bool | None:
    drift = _drift(test.subject, counters) - _drift(test.value, counters)
    if not drift:
        return None
    # A counter is taken to meet the number that it is compared with.
    rising = {">": True, ">=": True, "<": False, "<=": False}.get(test.operator)
    return {"==": True, "!=": False}.get(test.operator) if rising is None else rising == (drift > 0)


def _drift(operand: str, counters: Mapping[str, int]) -> int:
    if _RISES_BY_ITSELF.search(operand):
        return 1
    return next(
        (counters[name] for name in re.findall(r"\w+", operand)[-1:] if name in counters), 0
    )


def excuse_for(flow: Flow, loop: Collection[str]) -> str:
    """Why a loop with no bound that can be seen may well end."""
    steps = [flow.steps[name] for name in loop]
    for step in steps:
        for test in _deciding_tests(step, loop):
            words = words_in(f"{test.subject} {test.value}" if "$" in test.value else test.subject)
            if words & _PAGING or {"next", "token"} <= words or "[0]" in test.subject[-3:]:
                return f"{code(step.title)} seems to stop it at the end of a list or of its pages."
            if _RISES_BY_ITSELF.search(test.subject):
                continue  # it is a count, and has been seen not to end the loop
            if words & {"hour", "weekday"}:
                return f"{code(step.title)} seems to wait for a time of day, which will come."
            is_counted = is_number(test.value) or test.value in ("true", "false")
            if words & _COUNTING and (test.operator[0] in "<>" or is_counted):
                return f"{code(step.title)} tests what may be a count, though none is seen to rise."
    for step in steps:
        if step.look == "if" and words_in(step.title) & _GIVING_UP:
            return f"The name of {code(step.title)} suggests a limit, which could not be confirmed."
    if any(words_in(name) & _PAGING for step in steps for name in step.counts) or any(
        words_in(step.title) & {"offset", "cursor", "pagination"} for step in steps
    ):
        return "It seems to go through pages, which run out."
    if any(way.on_failure and way.target in loop for step in steps for way in step.ways) and (
        maker := next(
            (
                step
                for step in steps
                if words_in(step.title) & _MAKING and not any(way.on_failure for way in step.ways)
            ),
            None,
        )
    ):
        return f"After a failure, {code(maker.title)} seems to make what was missing."
    waiting = {step.name for step in steps if step.awaits}
    if waiting and nx.is_directed_acyclic_graph(flow.graph.flow.subgraph(set(loop) - waiting)):
        first = next(step for step in steps if step.awaits)
        return f"Each time round, {code(first.title)} waits for {first.awaits}, so it cannot spin."
    return flow.excuse


def _deciding_tests(step: Step, loop: Collection[str]) -> Iterator[Test]:
    if any(way.target not in loop for way in step.ways):
        yield from (test for way in step.ways if way.condition for test in way.condition.tests)


def sounds_like_a_write(name: str) -> bool:
    words = words_in(name)
    return bool(words & _WRITING) and not words & _READING


def by_name(name: str) -> Write | None:
    """For a step whose code is out of sight."""
    doubt = "Only its name says that it writes, and its code may already guard against that."
    return Write("what it does", doubt) if sounds_like_a_write(name) else None


def by_request(method: str, about: str, settings: str) -> Write | None:
    """PUT and DELETE are idempotent by definition, and many a POST only reads."""
    is_guarded = "idempoten" in settings.lower()
    if method.upper() not in ("POST", "PATCH") or is_guarded or words_in(about) & _READING:
        return None
    names_one = about.rstrip().endswith("}}")  # an address that ends in an id is usually an update
    is_sure = method.upper() == "POST" and sounds_like_a_write(about) and not names_one
    return Write(f"its {method.upper()}", "" if is_sure else "The request may be safe to repeat.")

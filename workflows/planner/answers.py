"""Writes a plan's answer from its steps' results alone, and suggests other questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal, InvalidOperation
from typing import Any
from zoneinfo import ZoneInfo

from orchestration.core.util import exact_json
from orchestration.core.util.words import shorten
from workflows.language.paths import MISSING
from workflows.planner import labels
from workflows.planner.steps import PLACEHOLDER, Status, Step
from workflows.planner.tools import weather
from workflows.planner.tools.calculate import CALCULATE
from workflows.planner.tools.search import SEARCH_WEB
from workflows.planner.tools.toolbox import Toolbox
from workflows.planner.wording import language_of, say, word_in

_BY_TOOL = {
    "count_runs": [
        "Compare failed runs yesterday vs today",
        "What percentage of runs succeeded in the last 7 days?",
        "어제와 오늘 실패한 실행 비교해줘",
    ],
    "list_incidents": ["List the open incidents"],
    "count_orders": ["How many orders are pending, executed and rejected?"],
    "count_negotiations": ["Count the negotiations started this week, then divide by 7"],
    "get_weather": ["Seoul weather, yesterday vs today", "서울 어제랑 오늘 날씨 비교해줘"],
}
MOST_QUOTED = 3


def suggest(toolbox: Toolbox, language: str = "") -> list[str]:
    """With a language, only those in it."""
    usable = toolbox.usable
    found = [text for tool, texts in _BY_TOOL.items() if tool in usable for text in texts]
    found += [
        phrase
        for tool in usable.values()
        if tool.spec and not tool.spec.writes
        for phrase in tool.spec.phrases[:1]
        if not PLACEHOLDER.search(phrase)
    ]
    return [text for text in found if not language or text.isascii() == (language == "en")]


@dataclass(frozen=True)
class Item:
    rest: str
    name: str = ""
    url: str = ""  # only ever one of the console's own

    @property
    def text(self) -> str:
        return self.name + self.rest


@dataclass(frozen=True)
class Line:
    step: str
    label: str
    value: str
    source: str  # the step behind it, and the steps behind that
    remarks: str = ""
    items: Sequence[Item] = field(default_factory=list)
    is_missing: bool = False

    def __str__(self) -> str:
        first = f"{self.label}: {self.value} [{self.source}]"
        rest = [*filter(None, [self.remarks]), *(f"- {item.text}" for item in self.items)]
        return "\n  ".join(map(_one_line, [first, *rest]))


def _one_line(text: str) -> str:
    """Or a tool's text could pass for another line of the answer, or steer a terminal."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def answer(question: str, steps: Sequence[Step]) -> str:
    return "\n".join(map(str, lines(question, steps))) or say(language_of(question), "stopped")


def cannot(question: str, why: str, toolbox: Toolbox) -> str:
    language = language_of(question)
    tools = [
        f"- {name}: {tool.description.partition('. ')[0].rstrip('.')}."
        for name, tool in toolbox.usable.items()
    ]
    example = [say(language, "example", text=each) for each in suggest(toolbox, language)[:1]]
    return "\n".join(
        [_one_line(say(language, "cannot", why=why)), say(language, "tools"), *tools, *example]
    )


def lines(question: str, steps: Sequence[Step]) -> list[Line]:
    writer = _Writer(steps, language_of(question))
    return [writer.line(step) for step in steps if step.status != Status.REPLACED or step.failures]


def _shown(value: Any) -> str:
    if isinstance(value, int | float) and abs(value) >= 10_000:
        return f"{exact_json.as_decimal(value):,f}"
    return shorten(exact_json.dumps(value), 600)


class _Writer:
    def __init__(self, steps: Sequence[Step], language: str) -> None:
        self.steps, self.language = steps, language
        self.by_id = {step.id: step for step in steps}

    def say(self, phrase: str, *values: object, **named: object) -> str:
        return say(self.language, phrase, *values, **named)

    def line(self, step: Step) -> Line:
        sources = ", ".join(dict.fromkeys(step.reads.values()))
        known = step.status is Status.SUCCEEDED
        lack = ("in_doubt" if step.result else "not_done") if step.writes else "missing"
        return Line(
            step=step.id,
            label=labels.label(step, self.steps, self.language),
            value=self._value(step) if known else self.say(lack),
            source=self.say("from", id=step.id, ids=sources) if sources else step.id,
            remarks=" ".join(self._remarks(step)),
            items=list(self._items(step)) if known and not step.person else [],
            is_missing=not known,
        )

    def _value(self, step: Step) -> str:
        result, tool = step.result, step.answered_by or step.tool
        if step.person:
            given = _shown(result if step.value is MISSING else step.value)
            return self.say("given", value=given + self._unit(step), who=step.person)
        if tool == SEARCH_WEB.name:
            return self.say("pages")
        if tool == weather.GET_WEATHER.name:
            known = [each for each in weather.MEASURES if result[each] is not None]
            return ", ".join(self.say(each, result[each]) for each in known)
        if tool == CALCULATE.name and step.value is MISSING:
            return self.say("by_zero")
        if tool == CALCULATE.name:
            return _shown(step.value).strip('"') + self._unit(step)
        if step.writes:
            said = result if step.value is MISSING and result != {"value": None} else step.value
            return self.say("done") + ("" if said in (MISSING, {}) else f", {_shown(said)}")
        return _shown(result if step.value is MISSING else step.value)

    def _unit(self, step: Step) -> str:
        if step.role == "share":
            return "%"
        if step.tool == weather.GET_WEATHER.name:
            return f" {weather.UNITS.get(step.args.get('measure', 'high'), '')}"
        units = {self._unit(self.by_id[need]) for need in step.needs} if step.role else {""}
        return (
            units.pop().replace("%", "%p" if step.role == "difference" else "%")
            if len(units) == 1
            else ""
        )

    def _remarks(self, step: Step) -> Iterator[str]:
        stood_in = step.status is Status.SUCCEEDED and step.answered_by
        for failure in step.failures:
            phrase = "stood_in" if stood_in and failure is step.failures[-1] else "failed"
            yield self.say(phrase, tool=failure.tool, error=failure.error, other=step.answered_by)
        if step.status is not Status.SUCCEEDED:
            yield self._excuse(step)
        elif step.person:
            return
        elif step.tool == CALCULATE.name:
            yield self._working(step)
        elif labels.records_of(step.tool):
            yield self._breakdown(step.result)

    def _excuse(self, step: Step) -> str:
        if step.status is Status.REJECTED:
            return self.say("rejected_by" if step.person else "unapproved", who=step.person)
        if step.status is Status.SKIPPED and step.person:
            return self.say("skipped_by", who=step.person)
        if step.status is Status.SKIPPED and step.lacks:
            return self.say("lacks", what=step.lacks.removeprefix("steps."))
        if step.status is Status.REPLACED:
            return self.say("replaced")
        if step.result and step.writes:
            return self.say("cut_off")
        return "" if step.failures or step.result else self.say("not_run")

    def _breakdown(self, result: dict[str, Any]) -> str:
        parts = result["by_status"].items() if len(result["by_status"]) > 1 else ()
        said = [", ".join(f"{word_in(self.language, each)} {count:,}" for each, count in parts)]
        if len(result.get("items", ())) not in (0, result["value"]):
            said.append(self.say("newest", count=len(result["items"])))
        return "; ".join(filter(None, said))

    def _working(self, step: Step) -> str:
        working = str(step.result["expression"])
        if step.role != "difference":
            return working
        compared = [self.by_id[need] for need in step.needs]
        try:
            ranked = sorted(compared, key=lambda each: Decimal(str(each.value)))
        except InvalidOperation:
            return working
        low, high = (
            labels.contrast(ranked[at], compared, self.steps, self.language) for at in (0, -1)
        )
        phrase = "same" if not step.value else "higher" if len(ranked) == 2 else "spread"
        said = self.say(phrase, high=high, low=low)
        least = str(ranked[0].value)
        working = f"{ranked[-1].value} - {f'({least})' if '-' in least else least}"
        if compared[0].tool == weather.GET_WEATHER.name:
            working = self.say(f"of_{compared[0].args.get('measure', 'high')}", working)
        return f"{said[:1].upper()}{said[1:]}: {working}"

    def _items(self, step: Step) -> Iterator[Item]:
        if (step.answered_by or step.tool) == SEARCH_WEB.name:
            for hit in step.result["results"][:MOST_QUOTED]:
                quoted = shorten(f"{hit['title']}: {hit['content']}".strip(": "), 300)
                yield Item(f"“{quoted}” ({hit['url']})")
        elif labels.records_of(step.tool):
            zone = ZoneInfo(step.result.get("time_zone", "UTC"))
            for row in step.result.get("items", ()):
                at = f"{datetime.fromisoformat(row['at']).astimezone(zone):%Y-%m-%d %H:%M %Z}"
                status = word_in(self.language, row["status"])
                yield Item(f", {status}, {at}: {row['about']}", row["name"], row["url"])

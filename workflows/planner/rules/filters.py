"""Reads which rows some words are about: their filters, date and grouping."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orchestration.core.records.kinds import DAY, SEARCH, Records
from workflows.planner.rules.vocabulary import Meaning
from workflows.planner.site import Site
from workflows.planner.steps import CannotPlan

_NOUNS = {"noun", "kind", "prefers"}
_STATUS = ("filters", "status")


def choice_in(kind: Records, wanted: str) -> tuple[str, str] | None:
    """The argument and value of the first of `a|b` that the kind has."""
    pairs = ((name, value) for value in wanted.split("|") for name in kind.choices)
    return next(((name, value) for name, value in pairs if value in kind.choices[name]), None)


def only(said: Sequence[Meaning], key: str, among: Sequence[str] = ()) -> str:
    """The value on which the words agree. Empty if none has one."""
    found = {m[key]: m["text"] for m in said if key in m and (not among or m[key] in among)}
    if len(found) > 1:
        raise CannotPlan("I cannot tell how “{}” and “{}” go together.".format(*found.values()))
    return next(iter(found), "")


@dataclass
class Rows:
    """One meaning for each word. Raises CannotPlan unless they all fit the kind of record."""

    kind: Records
    said: Sequence[Meaning]
    intents: set[str]  # what the small words of the whole clause ask for
    site: Site

    def __post_init__(self) -> None:
        kind, said = self.kind, self.said
        self.keys = {key for meaning in said for key in meaning}
        self.filters, self.without = dict[str, str](), dict[str, str]()
        self.args: dict[str, Any] = {"kind": only(said, "kind") or kind.name}
        self.is_part: dict[tuple[str, str], bool] = {}  # whether only a share's part has a filter
        self.first_date = next(iter(kind.dates), "")
        self.period = only(said, "period")
        self.dated = only(said, "dated").replace("first", self.first_date)
        for at, meaning in enumerate(said):
            if "place" in meaning or meaning.get("measure") == "weather":
                raise self._misfit(meaning)
            if meaning.keys() & {"choice", "filter", "not"}:
                self._filter(meaning, follows=any(m.keys() & _NOUNS for m in said[:at]))
            if "undone" in meaning:  # “not refunded” is a refund, and not some other workflow
                self._filter(meaning | {"choice": "succeeded", "not": ""}, follows=False)
        self.group = self._group()
        chosen = (kind.choices[n][v] for n, v in self.filters.items() if n in kind.choices)
        self.is_temporary = any(each.is_temporary for each in chosen)

    def _all(self, key: str) -> list[str]:
        return [each[key] for each in self.said if key in each]

    def _misfit(self, meaning: Meaning) -> CannotPlan:
        about = self.filters.get("workflow") or self.kind.name
        return CannotPlan(f"I do not know what “{meaning['text']}” means for {about}.")

    def _has(self, name: str) -> bool:
        """Whether the field or amount exists, for the workflow if one is named."""
        if name.startswith(SEARCH):
            names = self.site.search_names(self.filters.get("workflow", ""))
            return bool(self.kind.search) and name.removeprefix(SEARCH) in names
        return name in (DAY, *self.kind.fields, *self.kind.names, *self.kind.amounts)

    def _filter(self, meaning: Meaning, *, follows: bool) -> None:
        named = meaning.get("filter", ""), meaning.get("is", "")
        name, value = choice_in(self.kind, meaning.get("choice", "")) or named
        if not (name in self.kind.choices or name in self.kind.names or self.kind.column(name)):
            raise self._misfit(meaning)
        choice = self.kind.choices.get(name, {}).get(value)
        if choice and choice.is_temporary and self._is_an_event(meaning, follows=follows):
            if value not in self.kind.dates or "not" in meaning or (self.dated and self.period):
                rows = f"{self.kind.name} are “{meaning['text']}”"
                raise CannotPlan(f"I know which {rows} now, but not which were.")
            self.dated, key = value, ("", "dated")
        else:
            key = ("without" if "not" in meaning else "filters", name)
            into = self.without if "not" in meaning else self.filters
            if into.get(name, value) != value and "narrows" not in meaning:
                raise CannotPlan(f"I cannot look for rows that are both {into[name]} and {value}.")
            into[name] = value
        self.is_part[key] = "part" in meaning and self.is_part.get(key, True)

    def _is_an_event(self, meaning: Meaning, *, follows: bool) -> bool:
        """The past tense asks what happened, though the rows have since left that state."""
        is_present, is_verb = bool({"present", "now"} & self.intents), "verb" in meaning
        if is_verb and self.period and "now" not in self.intents:
            return follows or not self.dated
        return follows and not is_present and (is_verb or "past" in self.intents)

    def _group(self) -> str:
        fields = set()
        for meaning in (each for each in self.said if each.keys() & {"field", "by"}):
            names = meaning.get("field", "-").split("|")
            # In “the ops team” and “the partner connection” it only says what the name is.
            if "by" in meaning or not any(name.endswith((*names,)) for _, name in self.is_part):
                fields.add(next(filter(self._has, names), ""))
            if "" in fields or (fields and "indefinite" in meaning):
                raise self._misfit(meaning)
        if len(fields) > 1:
            raise CannotPlan(f"I can group by one thing, not {' and '.join(sorted(fields))}.")
        return next(iter(fields), "")

    def _assume_status(self) -> None:
        """Adds the status that goes without saying, and drops a “today” that only means now."""
        is_present = bool({"present", "now"} & self.intents or "present" in self.keys)
        stands, statuses = is_present and not self.dated, self.kind.choices.get("status", {})
        is_all = "ever" in self.intents or self.args.get("of") == "duration" or self.period
        # A workflow's own verb means that it succeeded, whenever it began.
        assumed = [m.get("usually") for m in self.said if not self.dated or "money" in m]
        assumed += self._all("now") if stands and not is_all else []
        # A symbol that was sold out still has a quantity and a price, but does not count.
        is_sold_too = "symbol" in self.filters and {"of", "top"} & self.args.keys()
        for status in filter(None, assumed if self.group != "status" else ()):
            fits = status in statuses and "status" not in self.without
            if fits and not (status == "held" and is_sold_too):
                status = self.filters.setdefault("status", status)
                self.is_temporary |= statuses[status].is_temporary
        means_now = stands and self.is_temporary and "dating" not in self.keys
        if self.period == "today" and (means_now or not self.kind.dates):
            self.period = ""
        if self.group == DAY and (days := re.fullmatch(r"last ([0-9]+) days?", self.period)):
            self.period = f"{int(days[1]) - 1} days ago to today"  # whole days, and that many
        if not (self.period or self.group == DAY) and self.dated == self.first_date:
            self.dated = ""
        is_open = self.filters.get("status") == "open" and "with_snoozed" not in self.keys
        if is_open and "timing" in self.kind.choices.keys() - self.filters:
            self.without.setdefault("timing", "snoozed")  # as the dashboard does
            self.is_part.setdefault(("without", "timing"), bool(self.is_part.get(_STATUS)))

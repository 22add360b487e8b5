"""Reads which rows some words are about: their filters, date and grouping.

The parts of a word's meaning are:

- `kind`, `choice`, `dated`, `field`, `of`, `measure` and `top`, which fill in the query;
- `filter` with `is`, a filter by name, and `test` with `edge`, a bound on an amount;
- `usually`, the status if none is named, and `now`, the same for the present tense alone;
- `usual`, the amount that “how much” means, and `money`, if “most” means that amount too;
- `verb`, for a status that also names what happened, and `weak`, for a reading of last resort;
- `prefers`, the kind if no word names one, and `number`, an amount only after “sum” or the like;
- `with_snoozed`, for open incidents beyond the dashboard's, and `dollars`, for a bound in them.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from orchestration.core.records.kinds import DAY, SEARCH, Records
from workflows.planner.rules.scanner import Token
from workflows.planner.site_words import Meaning, Site
from workflows.planner.steps import CannotPlan


class Manner(NamedTuple):
    """What the whole clause says."""

    intents: set[str]
    period: str
    site: Site


def choice_in(kind: Records, wanted: str) -> tuple[str, str] | None:
    """The argument and value of the first of `a|b` that the kind has."""
    pairs = ((name, value) for value in wanted.split("|") for name in kind.choices)
    return next(((name, value) for name, value in pairs if value in kind.choices[name]), None)


class Rows:
    """One meaning for each word. Raises CannotPlan unless they all fit the kind of record."""

    def __init__(
        self, kind: Records, words: Sequence[Token], said: Sequence[Meaning], manner: Manner
    ) -> None:
        self.kind, self.words, self.said, self.manner = kind, words, said, manner
        self.filters: dict[str, str] = {}
        self.args: dict[str, Any] = {"kind": self._one("kind") or kind.name}
        self.narrowed: dict[int, tuple[str, str]] = {}  # by word: the argument and name that it set
        nouns = (at for at, each in enumerate(said) if "kind" in each or "prefers" in each)
        self.noun_at = next(nouns, len(said))
        self.period = manner.period
        self._filter()
        self.group = self._group()

    def _all(self, key: str) -> list[str]:
        return [each[key] for each in self.said if key in each]

    def _one(self, key: str, among: Sequence[str] = ()) -> str:
        pairs = zip(self.said, self.words, strict=True)
        found = {m[key]: w.text for m, w in pairs if key in m and (not among or m[key] in among)}
        if len(found) > 1:
            one, other, *_ = found.values()
            raise CannotPlan(f"I cannot tell how “{one}” and “{other}” go together.")
        return next(iter(found), "")

    def _misfit(self, key: str, at: int | None = None) -> CannotPlan:
        at = next(n for n, each in enumerate(self.said) if key in each) if at is None else at
        about = self.filters.get("workflow") or self.kind.name
        return CannotPlan(f"I do not know what “{self.words[at].text}” means for {about}.")

    def _filter(self) -> None:
        dated = self._one("dated")
        self.args["dated"] = next(iter(self.kind.dates), "") if dated == "first" else dated
        for at, meaning in enumerate(self.said):
            if "weather" in meaning and "measure" not in meaning:
                raise self._misfit("weather")
            if "choice" in meaning:
                pair = choice_in(self.kind, meaning["choice"])
            elif "filter" in meaning:
                is_known = meaning["filter"] in self.kind.names or self.kind.column(
                    meaning["filter"]
                )
                pair = (meaning["filter"], meaning["is"]) if is_known else None
            else:
                continue
            if pair is None:
                raise self._misfit("", at)
            self.narrowed[at] = ("dated", "")
            if not self._has_happened(*pair, at):
                self.narrowed[at] = ("without" if "not" in meaning else "filters", pair[0])
                into = self.args.setdefault("without", {}) if "not" in meaning else self.filters
                if into.setdefault(*pair) != pair[1]:
                    both = f"both {into[pair[0]]} and {pair[1]}"
                    raise CannotPlan(f"I cannot look for {self.kind.name} that are {both}.")

    def _has_happened(self, name: str, value: str, at: int) -> bool:
        """True if a state that rows leave again is asked about as an event, which then dates it."""
        meaning, intents = self.said[at], self.manner.intents
        if name not in self.kind.choices or not self.kind.choices[name][value].is_temporary:
            return False
        follows, is_present = at > self.noun_at, bool({"present", "now"} & intents)
        is_past = not is_present and (
            "past" in intents or ("ever" in intents and "verb" in meaning)
        )
        is_event = is_past and (follows or bool(self.period and "verb" in meaning))
        if "verb" in meaning and "now" not in intents:
            is_event = is_event or bool(self.period) or (follows and not is_present)
        if not is_event or (self.args["dated"] and not follows):
            return False
        if value not in self.kind.dates or "not" in meaning or (self.args["dated"] and self.period):
            text = self.words[at].text
            raise CannotPlan(f"I know which {self.kind.name} are “{text}” now, but not which were.")
        self.args["dated"] = value
        return True

    def _group(self) -> str:
        fields = set()
        for at, meaning in enumerate(self.said):
            known = (each for each in meaning.get("field", "").split("|") if self._has(each))
            field = next(known, "")
            # In “the ops team” and “the partner connection” it only says what the name is.
            is_named = any(
                each.endswith(name)
                for each in (*self.filters, *self.args.get("without", ()))
                for name in meaning.get("field", "-").split("|")
            )
            if "field" in meaning and ("by" in meaning or not is_named):
                # “To triage a ticket” is not by ticket.
                if not field or self.words[at].lead.split()[-1:] in (["a"], ["an"]):
                    raise self._misfit("", at)
                fields.add(field)
        for intent, field in (("why", "cause"), ("where", "step")):
            if intent in self.manner.intents:
                fields.add(field)
        if len(fields) > 1:
            raise CannotPlan(
                f"I can group by one thing, and not by {' and '.join(sorted(fields))}."
            )
        return next(iter(fields), "")

    def _has(self, name: str) -> bool:
        """Whether the field or amount exists, for the workflow if one is named."""
        if name.startswith(SEARCH):
            names = self.manner.site.search_names(self.filters.get("workflow", ""))
            return bool(self.kind.search) and name.removeprefix(SEARCH) in names
        return name == DAY or name in self.kind.fields or name in self.kind.amounts

    def _chosen(self) -> list[Any]:
        choices = self.kind.choices
        return [choices[name][value] for name, value in self.filters.items() if name in choices]

    def _assume_status(self) -> None:
        """Adds the status that goes without saying, and drops a “today” that only means now."""
        intents, dated = self.manner.intents, self.args["dated"]
        is_present = bool({"present", "now"} & intents or self._all("tense"))
        is_all = "ever" in intents or self.args.get("of") == "duration" or self.period or dated
        # A workflow's own verb means that it succeeded, whenever it began.
        assumed = [
            m["usually"] for m in self.said if "usually" in m and (not dated or "money" in m)
        ]
        assumed += self._all("now") if is_present and not is_all else []
        is_open = self.group != "status" and "status" not in self.args.get("without", ())
        for wanted in assumed if is_open else ():
            name, value = choice_in(self.kind, wanted) or ("", "")
            # A symbol that was sold out still has a quantity and a price, but does not count.
            is_of_a_symbol = "symbol" in self.filters and {"of", "top"} & self.args.keys()
            if name == "status" and not (value == "held" and is_of_a_symbol):
                self.filters.setdefault(name, value)
        stands = any(each.is_temporary for each in self._chosen()) and is_present and not dated
        if self.period == "today" and ((stands and "dating" not in intents) or not self.kind.dates):
            self.period = ""
        if self.group == DAY and (days := re.fullmatch(r"last ([0-9]+) days?", self.period)):
            self.period = f"{int(days[1]) - 1} days ago to today"  # whole days, and that many
        if not (self.period or self.group == DAY) and dated == next(iter(self.kind.dates), ""):
            self.args["dated"] = ""
        if (
            self.filters.get("status") == "open"
            and not self._all("with_snoozed")
            and "timing" in self.kind.choices.keys() - self.filters
        ):
            self.args.setdefault("without", {}).setdefault("timing", "snoozed")  # as the dashboard

"""Reads what is to be counted or measured among some rows, which completes a query."""

from typing import Any

from pydantic import ValidationError

from orchestration.core.errors import summarise
from orchestration.core.records.actions import USUALLY_LISTED
from orchestration.core.records.kinds import SEARCH, Audited
from orchestration.core.records.query import MOST_LISTED, Query
from orchestration.core.util.durations import parse_duration
from orchestration.core.util.exact_json import ExactNumber
from workflows.planner.rules.filters import Rows, only
from workflows.planner.rules.vocabulary import Meaning
from workflows.planner.steps import CannotPlan

_EXTREMES = {"largest": "largest", "most": "largest", "smallest": "smallest", "least": "smallest"}
_CURRENCY = f"{SEARCH}currency"


class Reading(Rows):
    """Its `args` are a whole query."""

    def __post_init__(self) -> None:
        super().__post_init__()
        kind, site = self.kind, self.site
        self.asked = set(self._all("measure"))
        self.is_averaged_after = False  # the query counts or adds up, and a later step divides
        self.is_audited = isinstance(kind.dates.get(self.dated), Audited)
        first = next(iter(self._all("usual") or kind.amounts), "").replace("duration", "")
        self.usual = site.usual_amount(self.filters.get("workflow", "")) if kind.search else first
        self.has_amount = bool(self.usual) and (not kind.search or "workflow" in self.filters)
        self._measure()
        self._assume_status()
        self.args |= {"filters": self.filters, "without": self.without, "dated": self.dated}
        self.args |= {"period": self.period, "group_by": self.group}
        self.args = {name: value for name, value in self.args.items() if value}
        try:
            Query(**self.args)
        except ValidationError as error:
            raise CannotPlan(f"{summarise(error).rstrip('.')}.") from error

    def _amount(self, wanted: str) -> str:
        found = next(filter(self._has, wanted.replace("usual", self.usual).split("|")), "")
        if not found:
            about = self.filters.get("workflow") or self.kind.name
            hint = " A workflow can record one under `search`." if self.kind.search else ""
            raise CannotPlan(f"I know of no such amount for {about}.{hint}")
        if found == "duration" and (self.is_audited or (self.is_temporary and self._all("verb"))):
            raise CannotPlan(f"I know how long {self.kind.name} took in all, but not that part.")
        return "age" if found == "duration" and self.is_temporary else found

    def _measure(self) -> None:
        wanted = [m["of"] for m in self.said if "of" in m and "unmeasured" not in m]
        named = {self._amount(each) for each in set(wanted) - {"usual"} or wanted}
        if len(named) > 1:
            raise CannotPlan(f"I can measure one thing, and not {' and '.join(sorted(named))}.")
        of, counts = next(iter(named), ""), "count" in self.asked
        bounds = [self._bound(each, of) for each in self.said if "test" in each]
        of = "" if bounds and (counts or not self.asked) else of
        measure = self._aggregate(of)
        if counts and (of or measure):
            raise CannotPlan("I cannot tell whether that asks for a count or for an amount.")
        top = min(int(only(self.said, "top") or 0), MOST_LISTED)
        if extreme := only(self.said, "measure", [*_EXTREMES]):
            measure, top = self._ranked(extreme, of, measure, top)
        elif top and (self.group or self.asked):
            raise CannotPlan("I can list the latest few, but not count, compare or group them.")
        elif not (top or self.group or self.asked) and "list" in self.intents:
            top = USUALLY_LISTED
        elif not (of or top or self.group or self.asked) and "share" not in self.intents:
            is_held = self.kind.name == "positions" and "symbol" in self.filters
            of = "quantity" if is_held else of  # “do we hold any ABC”
        self.args |= {"bounds": bounds} | ({"top": top} if top else {})
        if of or measure:
            amount = self.kind.amount(of := of or self._amount("usual"))
            measure = measure or ("sum" if amount and amount.adds_up else "average")
            percentile = float(only(self.said, "percentile") or 0)
            self.args |= {"measure": measure, "of": of, "percentile": percentile}
        elif not extreme:
            self._count_distinct()

    def _bound(self, bound: Meaning, of: str) -> dict[str, Any]:
        """In “the total tax of invoices over 100”, it is the invoices that are over 100."""
        on = bound.get("on") or ("" if self.has_amount and self.kind.search else of) or "usual"
        edge, unit = bound["number"].replace(",", ""), bound["unit"]
        if unit and unit != "dollars":
            on = "age" if on == "age" else "duration"
            edge = str(parse_duration(f"{edge} {unit}").total_seconds())
        on = self._amount(on)
        if unit == "dollars" or "$" in bound["text"]:
            self._keep_to_dollars(on)
        return {"of": on, "test": bound["test"], "value": ExactNumber(edge)}

    def _keep_to_dollars(self, amount: str) -> None:
        if not self.kind.search and self.kind.amounts[amount].unit != "$":
            raise CannotPlan(f"The {amount.replace('_', ' ')} is not in dollars.")
        if self._has(_CURRENCY):
            spelt = list(self.site.search_values("usd")) if "workflow" in self.filters else []
            if len(spelt) != 1 or self.filters.setdefault(_CURRENCY, spelt[0]) != spelt[0]:
                raise CannotPlan("Name the currency without a sign, as in “over 100 USD”.")

    def _aggregate(self, of: str) -> str:
        found = only(self.said, "measure", ("average", "median", "percentile"))
        is_a_count = "count" in self.asked or not (of or self.has_amount)
        if found == "average" and (is_a_count or ("of_totals" in self.keys and of != "duration")):
            self.is_averaged_after = True
            return "" if is_a_count else "sum"
        if "unclear" in self.keys and not (is_a_count or of):
            raise CannotPlan("Do you mean “the number of” them, or “the amount of” them?")
        adds = "sum" in self.asked or ("total" in self.asked and not is_a_count)
        return found or ("sum" if adds else "")

    def _ranked(self, extreme: str, of: str, measure: str, top: int) -> tuple[str, int]:
        """The measure by which rows or groups are ranked, and how many of them are kept."""
        is_by_count = "count" in self.asked or "often" in self.keys
        is_by_size = not is_by_count and (extreme in _EXTREMES.values() or "money" in self.keys)
        if self.group:
            self.args["lowest_first"] = _EXTREMES[extreme] == "smallest"
            by_size = _EXTREMES[extreme] if "of_a_row" in self.keys else "" if of else "sum"
            is_one = not any("field" in m and m.keys() & {"by", "plural"} for m in self.said)
            return measure or (by_size if is_by_size else ""), top or int(is_one)
        if not (is_by_size or of or top) or measure not in ("", "sum") or is_by_count:
            raise CannotPlan("Say of what, as in “which workflow has the most failed runs”.")
        if not (of or self.has_amount):
            raise CannotPlan("Say by what, such as by amount or by duration.")
        return _EXTREMES[extreme], top

    def _count_distinct(self) -> None:
        """For “how many teams”. “How many are at the wrong step” asks for no table either."""
        is_counted = any({"counted", "field"} <= each.keys() for each in self.said)
        if self.group and is_counted and "count" in self.asked:
            self.args |= {"measure": "distinct", "of": self.group}
            self.group = ""
        elif "distinct" in self.keys or (self.group and "one_figure" in self.keys):
            raise self._misfit(next(m for m in self.said if m.keys() & {"distinct", "field"}))

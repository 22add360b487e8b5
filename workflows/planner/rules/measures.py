"""Reads what is to be counted or measured among some rows, which completes a query."""

from collections.abc import Sequence
from itertools import pairwise

from pydantic import ValidationError

from orchestration.core.errors import summarise
from orchestration.core.records.actions import USUALLY_LISTED
from orchestration.core.records.kinds import SEARCH, Audited, Records
from orchestration.core.records.query import MOST_LISTED, Query
from orchestration.core.util.exact_json import ExactNumber
from workflows.planner.rules.filters import Manner, Rows
from workflows.planner.rules.scanner import Token
from workflows.planner.site_words import Meaning
from workflows.planner.steps import CannotPlan

_EXTREMES = ("largest", "smallest", "most", "least")
_AGGREGATES = ("sum", "average", "median", "percentile")
_CURRENCY = f"{SEARCH}currency"


class Reading(Rows):
    """Its `args` are a whole query."""

    def __init__(
        self, kind: Records, words: Sequence[Token], said: Sequence[Meaning], manner: Manner
    ) -> None:
        super().__init__(kind, words, said, manner)
        self.is_averaged_after = False  # the query counts or adds up, and a later step divides
        self._measure()
        self._assume_status()
        self.args |= {"filters": self.filters, "period": self.period, "group_by": self.group}
        self.args = {name: value for name, value in self.args.items() if value}
        try:
            Query(**self.args)
        except ValidationError as error:
            raise CannotPlan(f"{summarise(error)}.") from error

    @property
    def weakness(self) -> int:
        """Where no word names a kind, a workflow means runs, and a symbol what is held."""
        implied = self._all("prefers") or (["positions"] if "symbol" in self.filters else [])
        is_unnamed = not self._all("kind") and implied and self.kind.name not in implied
        return sum(map(int, self._all("weak"))) + bool(is_unnamed)

    def name(self, word: str) -> str:
        """What to write in the word's place, to get this reading alone."""
        if self.kind.name == "runs" and "workflow" in self.filters:
            return f"{self.filters['workflow']} runs"
        is_distinct = self.args.get("measure") == "distinct"
        return f"different {word}" if is_distinct else self.kind.noun or self.kind.name

    def _usual_amount(self) -> str:
        if self.kind.search:
            return self.manner.site.usual_amount(self.filters.get("workflow", ""))
        first = next(iter(self.kind.amounts), "duration")
        return next(iter(self._all("usual")), "" if first == "duration" else first)

    def _amount(self, wanted: str) -> str:
        named = (self._usual_amount() if each == "usual" else each for each in wanted.split("|"))
        found = next(filter(self._has, named), "")
        is_temporary = any(each.is_temporary for each in self._chosen())
        is_event = isinstance(self.kind.dates.get(self.args["dated"]), Audited)
        if found == "duration" and (is_event or (is_temporary and self._all("verb"))):
            raise CannotPlan(f"I know how long {self.kind.name} took in all, but not that part.")
        if not found:
            about = self.filters.get("workflow") or self.kind.name
            hint = " A workflow can record one under `search`." if self.kind.search else ""
            raise CannotPlan(f"I know of no such amount for {about}.{hint}")
        return "age" if found == "duration" and is_temporary else found

    def _measure(self) -> None:
        asked, top = set(self._all("measure")), int(self._one("top") or 0)
        extreme = self._one("measure", _EXTREMES)
        named = {self._amount(each) for each in self._all("of") if each != "usual"}
        named = named or {self._amount(each) for each in self._all("of")}
        # “The total time” has a `sum`, and “how much … on average” an `average`.
        aggregate = self._one("measure", _AGGREGATES[1:]) or ("sum" if "sum" in asked else "")
        if len(named) > 1:
            raise CannotPlan(f"I can measure one thing, and not {' and '.join(sorted(named))}.")
        of = next(iter(named), "")
        # In “the total tax of invoices over 100”, it is the invoices that are over 100.
        is_of_rows = self.kind.search and asked - {"count"} and self._has_an_amount()
        bounded = "" if is_of_rows else of
        self.args["bounds"] = [self._bound(each, bounded) for each in self.said if "test" in each]
        if self.args["bounds"] and ("count" in asked or not asked):
            of = ""
        for before, meaning in pairwise([{}, *self.said]):
            if "number" in meaning and before.get("measure", "count") in ("count", *_EXTREMES):
                raise self._misfit("number")
        if not (aggregate or "count" in asked) and self._asks_for_a_total(asked, of):
            aggregate = "sum"
        if aggregate == "average" and not of and ("count" in asked or not self._has_an_amount()):
            aggregate, self.is_averaged_after = "", True
        elif aggregate == "average" and not extreme and self._averages_totals(asked, of):
            aggregate, self.is_averaged_after = "sum", True
        if "count" in asked and (of or aggregate):
            raise CannotPlan("I cannot tell whether that asks for a count or for an amount.")
        if extreme and not self.group:
            self._pick_rows(extreme, of, aggregate, top)
            return
        if extreme:
            aggregate = self._rank(extreme, of, aggregate, top)
        elif top and self.group:
            raise CannotPlan("I can list the latest few, but not group them.")
        elif top and asked:
            raise CannotPlan("I can list the latest few, but not count or compare them.")
        if not (of or asked or top or self.group or {"list", "share"} & self.manner.intents):
            of = self._implied_amount()
        if of or aggregate:
            self._set(aggregate, of)
        elif not extreme:
            self._count_distinct()
        if not (asked or self.group) and (top or "list" in self.manner.intents):
            self.args["top"] = min(top or USUALLY_LISTED, MOST_LISTED)

    def _implied_amount(self) -> str:
        """For “do we hold any ABC” and “what did we refund”, which a count would not answer."""
        if self.kind.name == "positions" and "symbol" in self.filters:
            return "quantity"
        is_asked = "money" in next(iter(self.said), ()) and self.words[0].lead.startswith("what")
        return self._usual_amount() if is_asked and self._has_an_amount() else ""

    def _bound(self, meaning: Meaning, of: str) -> dict[str, object]:
        amount = self._amount(meaning.get("unit") or of or "usual")
        if "dollars" in meaning:
            self._keep_to_dollars(amount)
        return {"of": amount, "test": meaning["test"], "value": ExactNumber(meaning["edge"])}

    def _keep_to_dollars(self, amount: str) -> None:
        if not amount.startswith(SEARCH):
            if self.kind.amounts[amount].unit != "$":
                raise CannotPlan(f"The {amount.replace('_', ' ')} is not in dollars.")
        elif self._has(_CURRENCY):
            spelt = list(self.manner.site.search_values("usd"))
            is_clear = len(spelt) == 1 and "workflow" in self.filters
            if not is_clear or self.filters.setdefault(_CURRENCY, spelt[0]) != spelt[0]:
                raise CannotPlan("Name the currency without a sign, as in “over 100 USD”.")

    def _averages_totals(self, asked: set[str], of: str) -> bool:
        """“How much per day on average” averages the days' totals, and not the rows."""
        per, amount = set(self._all("by")) - {"by"}, self.kind.amount(of or self._usual_amount())
        if not (per and amount and amount.adds_up):
            return False
        at = next(n for n, each in enumerate(self.said) if each.get("measure") == "average")
        next_word = self.words[at + 1] if self.words[at + 1 :] else self.words[at]
        if not (of or "sum" in asked) and any(w.is_noun and w.text[-1] == "s" for w in self.words):
            raise CannotPlan("Do you mean “the average number of” them, or “how much on average”?")
        is_of_a_row = (next_word.is_noun or next_word.kind == "of") and not next_word.lead
        return ("sum" in asked or "daily" in per) and not is_of_a_row

    def _has_an_amount(self) -> bool:
        """Runs have one only by their workflow."""
        return bool(self._usual_amount()) and (not self.kind.search or "workflow" in self.filters)

    def _asks_for_a_total(self, asked: set[str], of: str) -> bool:
        if not (asked & {"total", "total_of"} and (of or self._has_an_amount())):
            return False
        follows = any(each.get("measure") == "total" for each in self.said[self.noun_at :])
        if not (of or "total_of" in asked or follows or self._all("money")):
            raise CannotPlan("Do you mean “the number of” them, or “the total amount of” them?")
        return True

    def _set(self, measure: str, of: str) -> None:
        of = of or self._amount("usual")
        amount = self.kind.amount(of)
        assert amount is not None
        self.args |= {"measure": measure or ("sum" if amount.adds_up else "average"), "of": of}
        self.args["percentile"] = float(self._one("percentile") or 0)

    def _pick_rows(self, extreme: str, of: str, aggregate: str, top: int) -> None:
        is_vague = extreme in ("most", "least") and not (of or top or self._all("money"))
        if is_vague or aggregate not in ("", "sum") or "count" in self._all("measure"):
            raise CannotPlan("Say of what, as in “which workflow has the most failed runs”.")
        if not (of or self._has_an_amount()):
            raise CannotPlan("Say by what, such as by amount or by duration.")
        self._set("largest" if extreme in ("largest", "most") else "smallest", of)
        self.args["top"] = min(top, MOST_LISTED)

    def _rank(self, extreme: str, of: str, aggregate: str, top: int) -> str:
        """Orders the groups, and gives the measure by which it does."""
        where = {key: at for at, each in enumerate(self.said) for key in each}
        is_of_rows = extreme in ("largest", "smallest") and "count" not in self._all("measure")
        at = next(n for n, each in enumerate(self.said) if each.get("measure") == extreme)
        names_rows = any("kind" in each or "prefers" in each for each in self.said[at + 1 :])
        is_by = any("by" in each and "field" in each for each in self.said)
        if is_of_rows and not aggregate and (is_by or (names_rows and where.get("field", 0) < at)):
            aggregate = extreme  # the largest invoice of each team
        elif not (aggregate or of) and (is_of_rows or self._all("money")):
            aggregate = "sum" if "count" not in self._all("measure") else ""
        word = self.words[where["field"]].text.lower() if "field" in where else ""
        is_plural = word.endswith("s") and word != "status"
        self.args["top"] = min(top, MOST_LISTED) or int(not (is_by or is_plural))
        self.args["lowest_first"] = extreme in ("smallest", "least")
        return aggregate

    def _count_distinct(self) -> None:
        """For “how many teams”. But “how many workflows failed” is how people ask about runs."""
        pairs = pairwise(self.said)
        asked = any(
            a.get("measure") == "count" and "field" in b and "by" not in b for a, b in pairs
        )
        if not (asked and self.group) and self._all("distinct"):
            raise self._misfit("distinct")
        is_one_figure = any(word.text.lower() == "how many" for word in self.words)
        if is_one_figure and self._all("field") and self.group and not (asked or self._all("by")):
            raise self._misfit("field")  # “how many are at the wrong step” asks for no table
        if asked and self.group:
            if self.group != "workflow" or self._all("kind") or not self._all("choice"):
                self.args |= {"measure": "distinct", "of": self.group}
            self.group = ""

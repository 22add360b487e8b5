"""What a site has that a question can name: its workflows and their `search` values."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from orchestration.core.actors import Actor
from orchestration.core.people import visibility
from orchestration.core.records.kinds import KINDS, SEARCH
from orchestration.core.records.query import Query
from orchestration.core.records.selection import Selection
from workflows import runs, selectors
from workflows.language.definition import Workflow
from workflows.models import SearchValue

_AMOUNTS = ("amount", "total", "value", "sum", "price", "cost", "fee", "quantity")
_MOST_VALUES = 200


def is_amount(name: str) -> bool:
    return not set(_AMOUNTS).isdisjoint(re.split(r"[_-]", name.lower()))


@dataclass(frozen=True)
class Site:
    """As far as one person may see it."""

    actor: Actor

    @cached_property
    def workflows(self) -> dict[str, Workflow]:
        if not self.actor.may(KINDS["runs"].permission):
            return {}
        found = selectors.listed().exclude(current=None).select_related("current")
        seen = visibility.visible(found.defer("current__source"), self.actor)
        return {each.name: each.current.definition for each in seen if each.current}

    def search_names(self, workflow: str = "") -> list[str]:
        """Of one workflow, or of all."""
        among = [each for name, each in self.workflows.items() if workflow in ("", name)]
        return list(dict.fromkeys(name for each in among for name in each.search))

    def usual_amount(self, workflow: str) -> str:
        """The `search` value that “how much” means. Empty if there is none."""
        names = {name.lower(): name for name in self.search_names(workflow)}
        amounts = [name for name in names if is_amount(name)]
        best = [name for name in _AMOUNTS[:4] if name in names][:1] or amounts
        return SEARCH + names[best[0]] if len(best) == 1 else ""

    def has_any(self, kind: str) -> bool:
        return visibility.visible(KINDS[kind].rows(), self.actor).exists()

    def is_numeric(self, name: str) -> bool:
        """Whether a `search` value holds numbers, by a sample."""
        sample = (
            SearchValue.objects.filter(name=name).order_by().values_list("value", flat=True)[:20]
        )
        return any(re.fullmatch(r"-?[0-9.]+", each) for each in sample)

    def units(self, args: Mapping[str, Any], now: datetime) -> frozenset[str]:
        """The currencies or symbols of the amounts that a query would measure."""
        query = Query(**args).model_copy(update={"time_zone": str(now.tzinfo)})
        if not self.actor.may(query.records.permission):
            return frozenset()
        if query.of.startswith(SEARCH) and "currency" not in self.search_names():
            return frozenset()
        return Selection(query, self.actor, now).units()

    def search_values(self, text: str) -> dict[str, set[str]]:
        """The words of a text that are runs' `search` values, each with the names it goes by."""
        words = [each.strip(".") for each in re.findall(r"[\w@.+/-]+", text)]
        words += [" ".join(words[at : at + n]) for n in (2, 3) for at in range(len(words) - n + 1)]
        spellings = {way(each) for each in words for way in (str, str.lower, str.upper, str.title)}
        names = [name for name in self.search_names() if not is_amount(name)]
        rows = SearchValue.objects.filter(value__anyof=list(spellings), name__in=names)
        if visibility.outsider(self.actor):
            rows = rows.filter(run__in=visibility.visible(runs.listed(), self.actor).values("pk"))
        found = defaultdict(set)
        for value, name in rows.values_list("value", "name").distinct()[:_MOST_VALUES]:
            found[value].add(name)
        return found

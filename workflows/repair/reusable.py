"""Lists the writes, waits and approvals of a finished run that its restart must not repeat."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import Q

from orchestration.core.models import Effect, EffectState
from workflows.engine.runtime import reuse
from workflows.language.definition import CHILD_RUN
from workflows.models import ON_ITS_OWN, HistoryEntry, ReusableResult, Run, Strand

Kind = ReusableResult.Kind
_KEYLESS = re.compile(r"(?:run \d+|child \w+), (.*) \(visit (?:\w+\.)?(\d+)\)", re.DOTALL)
_TELLING = (
    Q(kind__in=["migrated", "restarted"], detail__has_key="first_names")
    | Q(kind__in=["sending", "reused"]) & (Q(detail__has_key="key") | Q(detail__has_key="since"))
    | Q(kind="waiting", enters=True) & ~Q(text__startswith="Waiting up to")
    | Q(exit="approved", detail__has_key="approval")
)


class Reusable:
    """Each result is unsaved, and is named by its step's first name."""

    def __init__(self, root: Run) -> None:
        self._root = root
        family = reuse.families([root.pk])
        self._lineages = dict(family.values_list("pk", "lineage"))
        strands = Strand.objects.filter(run__in=family).exclude(fan__in=ON_ITS_OWN)
        self._strands = {
            pk: (parent, cursor.get("path", ""), cursor.get("listed", ""))
            for pk, parent, cursor in strands.values_list("pk", "parent", "cursor").iterator(200)
        }
        self._visits: dict[tuple[int, str], tuple[str, int]] = {}  # by strand and key

    def results(self) -> list[ReusableResult]:
        found = [*self._from_history(), *self._writes()]
        # Those that it had been given itself, and never came to.
        for each in self._root.reusable.filter(taken_at="").order_by("pk"):
            each.pk = None
            found.append(each)
        return found

    def _result(
        self, kind: str, run: int, strand: int, step: str, visit: int = 0, **data: Any
    ) -> ReusableResult:
        (parent, path, listed), lineage = self._strands[strand], self._lineages[run]
        parent_path = self._strands[parent][1] if parent else ""
        return ReusableResult(
            kind=kind,
            step=step[:100],
            place=reuse.place_of(lineage, path, step, visit),
            item=reuse.item_of(lineage, parent_path, listed, step, visit),
            data={"run": run, "listed": listed, **data},
        )

    def _from_history(self) -> list[ReusableResult]:
        entries = HistoryEntry.objects.filter(_TELLING, run__id__anyof=self._lineages)
        names, found = defaultdict[int, Mapping[str, str]](dict), []
        last_waits: dict[int, ReusableResult] = {}
        for entry in entries.defer("text").iterator(500):
            run, strand, detail = entry.run_id, entry.strand_id or 0, entry.detail
            step = names[run].get(entry.step, entry.step)
            if "first_names" in detail:
                names[run] = detail["first_names"]
            elif strand not in self._strands:
                continue
            elif "key" in detail:
                self._visits[strand, detail["key"]] = step, detail["visit"]
            elif "since" in detail:
                last_waits[strand].data["since"] = detail["since"]
            elif "approval" in detail:
                found.append(self._result(Kind.APPROVAL, run, strand, step, **detail))
            else:
                since = entry.at.isoformat()
                last_waits[strand] = self._result(Kind.WAIT, run, strand, step, since=since)
                found.append(last_waits[strand])
        return found

    def _writes(self) -> Iterator[ReusableResult]:
        effects = Effect.objects.filter(
            Q(state=EffectState.APPLIED) | Q(connection=CHILD_RUN),
            subject_type="run",
            subject_id__anyof=[str(pk) for pk in self._lineages],
        )
        for effect in effects.defer("result").order_by("pk").iterator(500):
            if (strand := int(effect.strand or 0)) not in self._strands:
                continue
            named = _KEYLESS.fullmatch(effect.key)
            # An older release did not note which step had a `key`. Its request still finds it.
            unnoted = (named[1], int(named[2])) if named else ("", 0)
            kind = Kind.WRITE if effect.state == EffectState.APPLIED else Kind.CHILD
            step, visit = self._visits.get((strand, effect.key), unnoted)
            written = {"key": effect.key, "connection": effect.connection}
            result = self._result(kind, int(effect.subject_id), strand, step, visit, **written)
            result.fingerprint = effect.fingerprint if kind == Kind.WRITE else ""
            yield result

"""The `workflow` action: a child run does a call's work, under the same ledger as any write."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from orchestration.core.actions import Action, Invocation
from orchestration.core.errors import Refused
from orchestration.core.outbound import ledger
from orchestration.core.outcomes import Outcome, Verdict, refused_here
from orchestration.core.util.words import shorten
from workflows.engine.runtime import child_reruns, new_runs, replies
from workflows.engine.runtime.batch import Work
from workflows.language.definition import CHILD_RUN
from workflows.language.state.commands import Send
from workflows.language.steps.call.visit import CallVisit
from workflows.models import Run, RunStatus
from workflows.selectors import find_version


class ChildRun(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(description="A published workflow. Its current version runs.")
    input: dict[str, Any] = Field(default={}, description="The child run's input.")


def _outside_a_run(call: Invocation) -> Outcome:
    return refused_here("Only a workflow's step can start a child run")


ACTION = Action(
    name=CHILD_RUN,
    description="Runs another workflow, and waits for it to end.",
    arguments=ChildRun,
    perform=_outside_a_run,
    permission=new_runs.PERMISSION,
    in_transaction=True,
    is_bounded=True,
    literal=frozenset({"name"}),
    sample=lambda arguments: {"id": 2, "status": "succeeded", "output": None},
)


def start_all(sends: Mapping[Work, Send]) -> None:
    """Once each call's intent is in the ledger."""
    drafts, current_version, lineages = {}, cache(find_version), _lineages(sends.values())
    reruns = ledger.sent_again(CHILD_RUN, list(lineages))
    for work, send in sends.items():
        run, wanted = work.run, ChildRun(**send.request.arguments)
        lineage, first_names = lineages[str(send.key)], {}
        try:
            version = current_version(wanted.name)
            if send.key in reruns:
                first_names = child_reruns.first_names(version, lineage, work.batch.root_of(run))
            drafts[work] = new_runs.draft(
                version,
                wanted.input,
                replace(run.actor, channel="workflow"),
                by=f"run {run.pk}",
                within=CallVisit(work.at).step.child_deadline,
                traceparent=work.traceparent,
                root_id=run.root_id or run.pk,
                parent_id=work.strand.pk,
                caller_id=_caller(run),
                depth=run.depth + 1,
                lineage=lineage,
                first_names=first_names,
            )
        except Refused as refusal:
            _answer({work: refused_here(refusal.detail)})
    for work, child in zip(drafts, new_runs.store(list(drafts.values())), strict=True):
        work.run.forked = True
        CallVisit(work.at).delegated(child.pk)


def _caller(run: Run) -> int:
    owner = run.version.owner
    return owner.pk if owner.is_private else run.caller_id or owner.pk


def apply_results(works: Sequence[Work]) -> list[Work]:
    """For strands that wait for a child run. Returns those whose child has ended."""
    awaited = {work: CallVisit(work.at).progress.child or 0 for work in works}
    if works:
        works[0].batch.read_runs(awaited.values())
    outcomes = {}
    for work, child_id in awaited.items():
        child = work.batch.runs[child_id]
        result = {"id": child.pk, "status": child.status, "output": child.output}
        if child.status == RunStatus.SUCCEEDED:
            outcomes[work] = Outcome(Verdict.OK, f"{child} succeeded", result)
        elif child.is_finished:
            CallVisit(work.at).progress.reported = child.reported
            detail = shorten(f"{child} ended as {child.status}: {child.ending}", 500)
            outcomes[work] = Outcome(Verdict.PERSISTENT, detail, result)
    _answer(outcomes)
    return list(outcomes)


def _answer(outcomes: Mapping[Work, Outcome]) -> None:
    if not outcomes:
        return
    senders = {(work.run.subject, work.strand.key): work for work in outcomes}
    effects = ledger.lock_in_doubt_of(senders)
    ledger.record_outcomes(
        [(effects[name], outcomes[w], w.team) for name, w in senders.items() if name in effects]
    )
    for work, outcome in outcomes.items():
        CallVisit(work.at).answered(outcome)
        replies.record_findings(work)


def _lineages(sends: Collection[Send]) -> dict[str, str]:
    """A rerun's writes have the keys of the first run's, unless that was undone as a whole."""
    keys = [str(send.key) for send in sends]
    undone = ledger.times_undone(CHILD_RUN, keys)
    return {key: lineage_of(key, undone[key]) for key in keys}


def lineage_of(key: str, times_undone: int) -> str:
    return f"child {hashlib.sha256(f'{times_undone} {key}'.encode()).hexdigest()[:20]}"

"""The `workflow` action: a child run does a call's work, under the same ledger as any write."""

import hashlib
from dataclasses import replace
from typing import Any

from django.db import transaction
from pydantic import BaseModel, ConfigDict, Field

from orchestration.core.actions import Action, Invocation
from orchestration.core.errors import Refused
from orchestration.core.models import Attempt
from orchestration.core.outbound import ledger
from orchestration.core.outcomes import Outcome, Verdict, refused_here
from orchestration.core.util.words import shorten
from workflows.engine.runtime import new_runs, replies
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
    literal=frozenset({"name"}),
)


def start(work: Work, send: Send) -> None:
    """Once the call's intent is in the ledger."""
    run, visit, wanted = work.run, CallVisit(work.at), ChildRun(**send.request.arguments)
    try:
        with transaction.atomic():
            child = new_runs.start(
                find_version(wanted.name),
                wanted.input,
                replace(run.actor, channel="workflow"),
                by=f"run {run.pk}",
                within=visit.step.child_deadline,
                root_id=run.root_id or run.pk,
                parent=work.strand,
                depth=run.depth + 1,
                lineage=_lineage(str(send.key)),
            )
    except Refused as refusal:
        _answer(work, refused_here(refusal.detail))
    else:
        run.forked = True
        visit.delegated(child.pk)


def apply_result(work: Work, child_id: int) -> bool:
    """False while the child runs."""
    child = work.batch.runs.get(child_id) or Run.objects.defer("input").get(pk=child_id)
    if not child.is_finished:
        return False
    result = {"id": child.pk, "status": child.status, "output": child.output}
    if child.status == RunStatus.SUCCEEDED:
        _answer(work, Outcome(Verdict.OK, f"{child} succeeded", result))
    else:
        CallVisit(work.at).progress.reported = child.reported
        detail = shorten(f"{child} ended as {child.status}: {child.ending}", 500)
        _answer(work, Outcome(Verdict.PERSISTENT, detail, result))
    return True


def _answer(work: Work, outcome: Outcome) -> None:
    ledger.record_outcome(work.run.subject, work.strand.key, outcome, team=work.team)
    CallVisit(work.at).answered(outcome)
    replies.record_findings(work)


def _lineage(key: str) -> str:
    """A rerun's writes have the keys of the first run's, unless that was undone as a whole."""
    undone = Attempt.objects.filter(
        effect__connection=CHILD_RUN, effect__key=key, event=ledger.UNDONE
    ).count()
    return f"child {hashlib.sha256(f'{undone} {key}'.encode()).hexdigest()[:20]}"

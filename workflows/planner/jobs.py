"""The jobs that move a plan: asking the model, and reviewing a run that has ended."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.dispatch import receiver

from orchestration.core.errors import Refused
from orchestration.core.models import Job
from orchestration.core.outcomes import Outcome, Verdict, refused_here
from orchestration.core.queue import jobs
from orchestration.core.queue.handlers import Call, Done, Handler, Next, Reply
from workflows.engine.runtime.saving import runs_finished
from workflows.models import Run
from workflows.planner import execution, llm, services
from workflows.planner.models import Plan, Stage
from workflows.planner.steps import Step
from workflows.planner.tools.toolbox import Toolbox, toolbox_of


@receiver(runs_finished)
def _notice_finished(runs: list[Run], **signal: Any) -> None:
    """Only enqueues, because a plan's lock comes before its runs'."""
    if ids := [run.pk for run in runs if run.unlisted]:
        for plan in Plan.objects.filter(run__in=ids).only("pk"):
            jobs.enqueue(execution.REVIEW, subject=plan.subject)


def _review(job: Job, reply: Reply | None) -> Next:
    plan = services.find_plan(job.subject_id, lock=True)
    if plan.stage == Stage.EXECUTING and not plan.unfinished_run:
        execution.review(plan)
        plan.store()
    return Done()


def _consult(job: Job, reply: Reply | None) -> Next:
    plan = services.find_plan(job.subject_id, lock=True)
    toolbox = toolbox_of(plan.actor)
    if plan.stage == Stage.PLANNING:
        plan.stage = Stage.CONSULTING
        plan.store()
        ask = partial(_ask_the_model, plan.question, toolbox, plan.steps)
        return Call(ask, llm.CHANCES * (llm.SECONDS + 10))
    if plan.stage != Stage.CONSULTING:
        return Done()
    outcome = reply.outcome if reply else refused_here("The model's answer was lost.")
    if outcome.ok:
        execution.adopt(plan, outcome.result, "model", toolbox)
    else:
        execution.plan_by_rules(plan, toolbox, outcome.detail)
    plan.store()
    return Done()


def _ask_the_model(question: str, toolbox: Toolbox, so_far: Sequence[Step]) -> Outcome:
    try:
        return Outcome(Verdict.OK, result=llm.consult(question, toolbox, so_far))
    except Refused as refusal:
        return refused_here(refusal.detail)


HANDLERS = [
    Handler(execution.CONSULT, "ai", _consult),
    Handler(execution.REVIEW, "orchestration", _review),
]

"""The background job that tells a waiting visitor that their flow's run has ended."""

from typing import Any

from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver

from orchestration.core.models import Effect, EffectState, Event, Job
from orchestration.core.queue import jobs
from orchestration.core.queue.handlers import Done, Handler, Next, Reply
from workflows.conversations import escalation, expiry, flows
from workflows.conversations.flows import SAY
from workflows.conversations.models import Conversation, FlowRun, Message
from workflows.engine.runtime.saving import runs_finished
from workflows.models import Run, RunStatus

CLOSE = "conversation.close_flow"  # its strand is the run's id


@receiver(runs_finished)
def _notice_finished(runs: list[Run], **signal: Any) -> None:
    """Only enqueues, because a conversation's lock comes before its runs'."""
    # The test of the input spares all other runs a query.
    if ids := [run.pk for run in runs if "conversation" in run.input]:
        for each in FlowRun.objects.filter(run__in=ids).select_related("conversation"):
            jobs.enqueue(CLOSE, subject=each.conversation.subject, strand=str(each.run_id))


@transaction.atomic
def close_flow(key: str, run_id: int) -> None:
    """For a run that has finished. Doing it again changes nothing."""
    conversation = expiry.find_conversation(key, lock=True)
    flow_run = conversation.flow_runs.select_related("run").get(run=run_id)
    run, replies = flow_run.run, conversation.router.spec.replies
    if _is_cut_off(conversation, flow_run):
        conversation.active = ""
        conversation.save(update_fields=["active"])
    elif not _owes_an_answer(flow_run):
        return
    text = replies.finished if run.status == RunStatus.SUCCEEDED else replies.failed
    if run.status != RunStatus.SUCCEEDED and _may_have_written(run):
        # Told that it failed, the visitor would submit it again.
        cause = f"{run} ended as {run.status}, but what it sent may have gone through."
        escalation.call_a_person(conversation, cause)
        text = replies.handed_over
    flow_run.messages.create(
        conversation=conversation,
        session=flow_run.session,
        role=Message.Role.ASSISTANT,
        text=text,
    )


def _is_cut_off(conversation: Conversation, flow_run: FlowRun) -> bool:
    """Whether the active flow was ended from outside, and so could not say goodbye."""
    run = flow_run.run
    return (
        (conversation.session, conversation.active) == (flow_run.session, flow_run.flow)
        and not conversation.flow_runs.filter(flow=flow_run.flow, pk__gt=flow_run.pk).exists()
        and (run.reported or run.strands.filter(parent=None, stopping=True).exists())
    )


def _owes_an_answer(flow_run: FlowRun) -> bool:
    last = flows.last_words(flow_run)
    fed = Event.objects.filter(key__name=flows.EVENT, key__key=str(flow_run.run_id))
    return last is None or fed.filter(data__id__gt=last.pk).exists()


def _may_have_written(run: Run) -> bool:
    family = Run.objects.filter(Q(pk=run.pk) | Q(root=run)).values_list("pk", flat=True)
    sent = Effect.objects.filter(subject_type="run", subject_id__in=[str(pk) for pk in family])
    return sent.exclude(state=EffectState.NOT_APPLIED).exclude(connection=SAY.name).exists()


def _turn(job: Job, reply: Reply | None) -> Next:
    close_flow(job.subject_id, int(job.strand))
    return Done()


HANDLER = Handler(CLOSE, "follow-ups", _turn)

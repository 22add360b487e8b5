"""Keeps a conversation open while it is used, and ends its session once it is idle."""

from django.utils import timezone

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.errors import NotFound
from orchestration.core.models import Job
from orchestration.core.people import audit
from orchestration.core.queue import jobs
from orchestration.core.queue.handlers import Done, Handler, Later, Next, Reply
from orchestration.core.util.values import make_storable
from workflows.conversations import flows
from workflows.conversations.models import Conversation

LAPSE = "conversation.lapse"


def find_conversation(key: str, *, lock: bool = False) -> Conversation:
    found = Conversation.objects.filter(key=make_storable(key)[0]).select_related("router__owner")
    if lock:
        found = found.select_for_update(no_key=True, of=["self"])
    if conversation := found.first():
        return conversation
    raise NotFound("unknown_conversation", f"There is no conversation {key}.")


def is_open(conversation: Conversation) -> bool:
    return conversation.lapses_at is not None and timezone.now() < conversation.lapses_at


def carries_on(conversation: Conversation, event: str) -> bool:
    """What was begun for one site or edition must not be finished for another."""
    return is_open(conversation) and event in ("", conversation.event)


def touch(conversation: Conversation, actor: Actor) -> None:
    """Opens a new session if need be, and puts off the lapse. The caller saves."""
    if not is_open(conversation):
        end_session(conversation, "The conversation lapsed.")
        conversation.session += 1
        conversation.pruned_at = None
        audit.record("conversation.opened", subject=conversation.subject, actor=actor, after="open")
    conversation.revision += 1
    conversation.last_used_at = timezone.now()
    conversation.lapses_at = conversation.last_used_at + conversation.router.spec.idle
    jobs.enqueue(LAPSE, subject=conversation.subject, at=conversation.lapses_at)


def end_session(conversation: Conversation, why: str, actor: Actor = ENGINE) -> None:
    """An open incident stays: someone must still read what the visitor wanted."""
    if conversation.lapses_at is None:
        return
    flows.abandon(conversation, why)
    conversation.lapses_at, conversation.taken_over = None, False
    conversation.active = conversation.offer = ""
    conversation.uncertain_in_a_row = 0
    conversation.revision += 1
    conversation.save()
    audit.record(
        "conversation.lapsed", subject=conversation.subject, actor=actor, after="lapsed", reason=why
    )


def _turn(job: Job, reply: Reply | None) -> Next:
    conversation = find_conversation(job.subject_id, lock=True)
    if is_open(conversation) and conversation.lapses_at:
        return Later(conversation.lapses_at)
    end_session(conversation, "The conversation lapsed.")
    return Done()


HANDLER = Handler(LAPSE, "follow-ups", _turn)

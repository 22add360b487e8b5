"""Prunes the messages of old conversations, and erases a visitor's with their runs."""

from collections.abc import Collection, Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from orchestration.core.actors import Actor
from orchestration.core.inbox import incidents
from orchestration.core.models import Event, Subject
from orchestration.core.privacy import erasure, payloads
from orchestration.core.privacy.erasure import Holding, Person, Place
from orchestration.core.privacy.retention import Rule
from orchestration.core.queue import jobs
from workflows.conversations import expiry, flows, routers
from workflows.conversations.models import Conversation, FlowRun, Message, Router
from workflows.models import Run
from workflows.privacy import Family, families, in_use

PLACES = (
    Place(
        "chat messages",
        Message.objects.all,
        ["text", "page", "trouble"],
        owner=lambda message: message.conversation.subject,
    ),
    Place("routers", Router.objects.all, ["definition"], is_kept=True),
)


def empty(ids: Collection[int], notice: str = payloads.PRUNED) -> None:
    """For locked conversations."""
    chosen = Conversation.objects.filter(pk__in=ids)
    payloads.empty(payloads.of("conversation", chosen.values_list("key", flat=True)), notice)
    Message.objects.filter(conversation__in=ids).delete()
    chosen.update(pruned_at=timezone.now())


def _needed(before: datetime) -> Q:
    """Whoever settles one of its runs needs to read what the visitor said."""
    unsettled = Exists(Run.objects.filter(in_use(before), pk=OuterRef("run")))
    flow_runs = FlowRun.objects.filter(unsettled, conversation=OuterRef("pk"))
    return payloads.in_use("conversation", before, "key") | Q(Exists(flow_runs))


RULE = Rule(
    name="conversations",
    old=lambda before: Conversation.objects.filter(
        last_used_at__lt=before, lapses_at=None, pruned_at=None
    ),
    needed=_needed,
    order="last_used_at",
    prune=empty,
)


class Chat(Holding):
    def __init__(self, conversation: Conversation) -> None:
        self.conversation, self.subject = conversation, conversation.subject
        self.summary = f"{conversation}. Messages: {conversation.messages.count():,}."
        if conversation.lapses_at:
            self.summary += " It is closed first."

    def lock(self) -> None:
        self.conversation = expiry.find_conversation(self.subject.id, lock=True)

    def parts(self) -> Sequence[Subject]:
        return [self.subject]

    def end(self, actor: Actor) -> None:
        expiry.end_session(self.conversation, erasure.REASON, actor)
        for incident in incidents.open_for(self.subject):
            incidents.close(incident, "withdrawn", actor=actor, note=erasure.REASON)

    def obstacle(self) -> str:
        if self.conversation.lapses_at:
            return "The visitor has just written again."
        runs = families(list(self.conversation.flow_runs.values_list("run", flat=True)))
        if going := runs.filter(finished_at=None).first():
            return f"Run {going.pk} may still speak in it."
        # Whoever settles one of its runs needs to read what the visitor said.
        return erasure.unsettled([run.subject for run in runs.only("pk")])

    def erase(self, actor: Actor) -> None:
        conversation = self.conversation
        jobs.withdraw(None, [self.subject])  # or the last words of its runs would be added
        fed = [str(pk) for pk in conversation.flow_runs.values_list("run", flat=True)]
        Event.objects.filter(key__name=flows.EVENT, key__key__in=fed).delete()
        if taught := set(conversation.messages.filter(taught=True).values_list("text", flat=True)):
            routers.unteach(conversation.router.name, taught, actor)
        empty([conversation.pk], payloads.ERASED)


def find(person: Person) -> None:
    """Those that were named, and those in which the visitor gave one of the identifiers."""
    said = Message.objects.filter(role=Message.Role.VISITOR)
    gave = person.traces().search(said, "text", "page", give="conversation__key")
    for key in dict.fromkeys([*person.visitors, *gave]):
        conversation = expiry.find_conversation(key)
        person.add(Chat(conversation))
        for run_id in conversation.flow_runs.values_list("run", flat=True):
            person.add(Family(run_id, is_theirs=True))

"""Finds and erases a visitor's conversations, with the runs that they started."""

from collections.abc import Sequence

from orchestration.core.actors import Actor
from orchestration.core.inbox import incidents
from orchestration.core.models import Event, Subject
from orchestration.core.privacy import erasure, payloads
from orchestration.core.privacy.erasure import Holding, Person, Place
from orchestration.core.queue import jobs
from workflows.conversations import flows, lapsing, pruning, routers
from workflows.conversations.models import Conversation, Message, Router
from workflows.erasing import Family
from workflows.pruning import families


class Chat(Holding):
    def __init__(self, conversation: Conversation) -> None:
        self.conversation, self.subject = conversation, conversation.subject
        self.summary = f"{conversation}. Messages: {conversation.messages.count():,}."
        self.summary += " It is closed first." * bool(conversation.lapses_at)

    def lock(self) -> None:
        self.conversation = lapsing.find_conversation(self.subject.id, lock=True)

    def parts(self) -> Sequence[Subject]:
        return [self.subject]

    def end(self, actor: Actor) -> None:
        lapsing.end_session(self.conversation, erasure.REASON, actor)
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
        pruning.empty([conversation.pk], payloads.ERASED)


def find(person: Person) -> None:
    """Those that were named, and those in which the visitor gave one of the identifiers."""
    said = Message.objects.filter(role=Message.Role.VISITOR)
    gave = person.traces().search(said, "text", "page", give="conversation__key")
    for key in dict.fromkeys([*person.visitors, *gave]):
        conversation = lapsing.find_conversation(key)
        person.add(Chat(conversation))
        for run_id in conversation.flow_runs.values_list("run", flat=True):
            person.add(Family(run_id, is_theirs=True))


PLACES = (
    Place(
        "chat messages",
        Message.objects.all,
        ["text", "page", "trouble"],
        owner=lambda message: message.conversation.subject,
    ),
    Place("routers", Router.objects.all, ["definition"], is_kept=True),
)

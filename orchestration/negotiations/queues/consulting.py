"""The `ai` queue: asks the model, or else a person, what to do about the latest news."""

from typing import Any

from orchestration.core.errors import Invalid, read
from orchestration.core.models import User
from orchestration.core.outbound import language_model
from orchestration.core.util.words import shorten
from orchestration.negotiations import asking, lifecycle, outbox, tasks
from orchestration.negotiations.models import Author, Message, Task
from orchestration.negotiations.queues import briefing
from orchestration.negotiations.queues.errand import Ask, Errand, Failure
from orchestration.negotiations.tree import OfferState

# Those of Steam's names that are not a plain word.
_STATES_IN_WORDS: dict[str, str] = {
    OfferState.IN_ESCROW: "in escrow",
    OfferState.INVALID_ITEMS: "for items that are no longer available",
    OfferState.NEEDS_CONFIRMATION: "waiting to be confirmed",
    OfferState.CANCELED_BY_SECOND_FACTOR: "canceled",
    OfferState.UNKNOWN: "in a state that we do not know",
}


class Consulting(Errand):
    lane = "ai"

    def is_wanted(self, task: Task) -> bool:
        """Not while the inventory is due a fresh look: "I have opened it" changes the answer."""
        negotiation = task.negotiation
        was_private = negotiation.theirs is not None and negotiation.theirs.private
        return not (negotiation.offers_changed or (negotiation.stale and was_private))

    def step(self, task: Task) -> Ask | None:
        negotiation, model = task.negotiation, language_model.current()
        if model is None:
            hand_to_a_person(task)
            return None
        if negotiation.consultations >= negotiation.terms.most_consultations:
            hand_to_a_person(task, "The model has had all the turns that the playbook gives it.")
            return None

        def on_start() -> None:
            negotiation.consultations += 1
            task.progress["begun"] = True  # so that news withdraws it

        request = language_model.request(model, briefing.prompt(negotiation))
        return Ask("model", request, language_model.TIMEOUT, on_start)

    def hear(self, task: Task, purpose: str, result: Any) -> None:
        try:
            advice = read(briefing.Advice, language_model.object_in(result))
        except Invalid as refusal:
            raise Failure(f"The model's answer cannot be used ({refusal.detail})") from refusal
        reason = shorten(advice.reason or "", 300)
        task.negotiation.rulings.create(
            action="consult_ai", trail=[f"The model chose {advice.action}. {reason}".strip()]
        )
        if advice.action == "reply":
            _take_reply(task, (advice.text or "").strip())
        elif advice.action == "hand_over":
            hand_to_a_person(task, "The model handed it to a person.")
        else:
            answer(task)
            if advice.action == "close":
                lifecycle.complete(task.negotiation, f"The model closed it. {reason}")


def answer(task: Task, text: str = "", by: Author = Author.STAFF, user: User | None = None) -> None:
    """Ends the consultation, with a reply or with none."""
    negotiation = task.negotiation
    negotiation.answered, negotiation.burst_began_at = negotiation.news, None
    tasks.finish(task)
    if text:
        outbox.add(negotiation, text, by, user=user)


def hand_to_a_person(task: Task, why: str = "") -> None:
    task.progress.pop("begun", None)  # a person sees later news for themselves
    task.needs_review = False
    negotiation = task.negotiation
    offer, message = negotiation.offers.order_by("changed_at").last(), _last_heard(task)
    if offer and not (message and message.at > offer.changed_at):
        state = _STATES_IN_WORDS.get(offer.state, offer.state.lower())
        news = f"The contact's offer {offer.gateway_id} is {state}."
    else:
        news = "The contact has written, and is waiting for an answer."
    asking.ask(
        task,
        asking.CONSULT,
        f"{news} {why}".strip(),
        "Read the conversation, and reply, wait or close.",
    )


def _last_heard(task: Task) -> Message | None:
    return task.negotiation.messages.filter(author=Author.CONTACT).last()


def _take_reply(task: Task, text: str) -> None:
    negotiation = task.negotiation
    faults = outbox.faults(negotiation, text)
    if not (faults or negotiation.terms.approve_drafts):
        answer(task, text, Author.MODEL)
        return
    negotiation.messages.create(status=Message.Status.DRAFT, author=Author.MODEL, text=text)
    task.needs_review = False
    asking.ask(
        task,
        asking.DRAFT,
        "The model drafted a reply" + (" that cannot be sent as it is." if faults else "."),
        "Edit and approve the draft, or reject it.",
        evidence={"facts": {"Faults": " ".join(faults)}} if faults else None,
    )

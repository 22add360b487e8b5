"""The `message` sub-task: sends all that is queued for a contact, as one message."""

from datetime import timedelta

from django.utils import timezone

from orchestration.core.outbound.gate import Held
from orchestration.negotiations import accounts, gateway, lifecycle, outbox, playbooks, task_queue
from orchestration.negotiations.models import Author, Message, Task
from orchestration.negotiations.rules import State
from orchestration.negotiations.tasks.base import WRITE, Ask, Errand

# When a day's cap lifts, contacts who are owed an answer go first.
HEAD_START = timedelta(minutes=5)


class Sending(Errand):
    lane = "messages"

    def is_wanted(self, task: Task) -> bool:
        negotiation = task.negotiation
        if not negotiation.terms.ask_for_gifts:
            asking_for_one = outbox.queued(negotiation).filter(template__contains="gift")
            asking_for_one.update(unwanted_because="Gift requests were turned off.")
        outbox.drop_unwanted(negotiation)
        return outbox.queued(negotiation).exists()

    def step(self, task: Task) -> Ask | Held:
        negotiation = task.negotiation
        if lifts_at := accounts.cap_lifts_at(negotiation):
            cap = negotiation.terms.daily_messages
            return Held(
                lifts_at + (HEAD_START if negotiation.state != State.REPLYING else timedelta(0)),
                f"{negotiation.account} has reached its cap of {cap} messages a day.",
            )
        batch = list(outbox.queued(negotiation))
        notice = "" if negotiation.spoke_at else playbooks.compose(negotiation, "notice")

        def on_start() -> None:
            accounts.count_message(negotiation)
            outbox.queued(negotiation).update(sent_by=task, notice="")
            negotiation.messages.filter(pk=batch[-1].pk).update(notice=notice)

        text = "\n\n".join(filter(None, [*(message.text for message in batch), notice]))
        return Ask(WRITE, gateway.write(task, text=text), on_start=on_start)

    def applied(self, task: Task) -> None:
        negotiation = task.negotiation
        batch = list(outbox.queued(negotiation).filter(sent_by=task))
        negotiation.spoke_at = timezone.now()
        negotiation.messages.filter(pk__in=[message.pk for message in batch]).update(
            status=Message.Status.SENT, at=negotiation.spoke_at, unwanted_because=""
        )
        task_queue.finish(task)
        if not (batch and negotiation.is_talking):
            return
        crossed = negotiation.messages.filter(author=Author.CONTACT, pk__gt=batch[-1].pk).exists()
        if not crossed and negotiation.state != State.AWAITING_REPLY:
            lifecycle.move(negotiation, negotiation.await_reply)
        for message in batch:
            if message.template.startswith("follow_up_") and not crossed:
                negotiation.follow_ups_sent += 1
            elif message.template == "redirect_to_base":
                negotiation.redirected = True
                negotiation.contact.referrer = negotiation.account.name
                negotiation.contact.save()
        lifecycle.mark_active(negotiation)
        outbox.keep_moving(negotiation)

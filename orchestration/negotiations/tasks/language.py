"""The `language` sub-task: picks a contact's language from their messages or profile."""

from dataclasses import replace
from typing import Any

from orchestration.core.outcomes import Outcome, Verdict
from orchestration.negotiations import gateway, task_queue
from orchestration.negotiations.models import Author, Message, Task
from orchestration.negotiations.speech import languages
from orchestration.negotiations.speech.languages import language_code
from orchestration.negotiations.tasks.base import Ask, Errand, gateway_answer, status_of

MOST_MESSAGES = 20


class CheckingLanguage(Errand):
    lane = "orchestration"

    def step(self, task: Task) -> Ask | None:
        negotiation = task.negotiation
        contact = negotiation.contact
        theirs = Message.objects.filter(negotiation__contact=contact, author=Author.CONTACT)
        latest = theirs.order_by("-pk").values_list("text", flat=True)[:MOST_MESSAGES]
        detected = languages.detect(list(latest)[::-1])
        asked_before = negotiation.language or task.progress.get("asked")
        if not (detected or contact.language or asked_before):
            return Ask("profile", gateway.profile(negotiation))
        found = [
            (detected, "messages"),
            (contact.language, "profile"),
            (negotiation.terms.default_language, "default"),
        ]
        negotiation.language, negotiation.language_from = next(
            (language, source) for language, source in found if language
        )
        task_queue.finish(task)
        return None

    def reinterpret(self, task: Task, outcome: Outcome) -> Outcome:
        if status_of(outcome) == 404:  # profiles are optional in a gateway
            return replace(outcome, verdict=Verdict.OK, result={"status": 404, "body": {}})
        return outcome

    def hear(self, task: Task, purpose: str, result: Any) -> None:
        profile, contact = gateway_answer(gateway.Profile, result), task.negotiation.contact
        contact.language = language_code(profile.language or "") or ""
        contact.name = contact.name or (profile.name or "").strip()[:100]
        contact.save()
        task.progress["asked"] = True

"""What follows a sub-task's error: another try, a look-up, or a person."""

from datetime import timedelta

from django.utils import timezone

from orchestration.core.outbound.outcomes import Outcome, Verdict
from orchestration.core.outbound.retry import RetryPolicy
from orchestration.core.queue.handlers import Done, Later, Next
from orchestration.negotiations import asking, tasks
from orchestration.negotiations.models import Task
from orchestration.negotiations.queues.errand import TIMEOUT

# Until then, a request that got no answer may still arrive.
SETTLING = TIMEOUT + timedelta(seconds=5)
LONGEST_RETRY_AFTER = timedelta(days=1)
MOST_ATTEMPTS_KEPT = 20


def let_settle(task: Task, outcome: Outcome) -> Next:
    _note(task, outcome)
    task.held_because = "It may have gone through. It is looked up before anything is sent again."
    task.due_at = timezone.now() + SETTLING
    return Later(task.due_at)


def record(task: Task, outcome: Outcome) -> Next:
    _note(task, outcome)
    task.tries += 1
    task.needs_review, task.held_because = True, ""
    terms, now = task.negotiation.terms, timezone.now()
    policy = RetryPolicy(
        terms.most_tries, terms.retry_delay, 1, terms.retry_delay + LONGEST_RETRY_AFTER
    )
    again_at = policy.next_attempt(
        attempts_made=task.tries, began_at=now, now=now, retry_after=outcome.retry_after
    )
    if again_at and outcome.verdict is not Verdict.PERSISTENT:
        task.due_at = again_at
        return Later(again_at)
    _ask_a_person(task, persistent=outcome.verdict is Verdict.PERSISTENT)
    return Done()


def try_afresh(task: Task) -> None:
    task.tries, task.with_person, task.due_at = 0, False, timezone.now()
    task.save()
    tasks.attend(task)


def _note(task: Task, outcome: Outcome) -> None:
    task.error = outcome.detail.rstrip(".")
    attempt = {
        "at": timezone.now().isoformat(),
        "what": f"Try {task.tries + 1}",
        "outcome": outcome.verdict.value,
        "detail": outcome.detail,
    }
    task.attempts = [*task.attempts, attempt][-MOST_ATTEMPTS_KEPT:]


def _ask_a_person(task: Task, *, persistent: bool) -> None:
    what = task.title.lower()
    if tasks.committed_write(task):
        code = asking.UNKNOWN
        cause = f"The {what} may have gone through, and looking it up failed. {task.error}."
        next_action = f"Look for the reference {task.reference} at the gateway, and say which."
    else:
        code = asking.FAILED if persistent else asking.ESCALATED
        times = f" {task.tries} times" if task.tries > 1 else ""
        cause = f"The {what} failed{times}. {task.error}."
        next_action = "Mend the cause and retry, do it by hand, or abandon the negotiation."
    group = f"{task.get_queue_display()}s of {task.negotiation.account}: {_GROUPS[code]}"
    asking.ask(task, code, cause, next_action, group=group, evidence=task.evidence)


_GROUPS = {
    asking.UNKNOWN: "their fate is unknown",
    asking.FAILED: "they were refused",
    asking.ESCALATED: "they keep failing",
}

"""What follows a sub-task's error: another try, a look-up, or a person."""

from datetime import timedelta

from django.utils import timezone

from orchestration.core.outbound import ledger, reconcile
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.queue.handlers import Again, Done, Later, Next
from orchestration.core.queue.retry import Budget, RetryPolicy
from orchestration.negotiations import escalation, task_queue
from orchestration.negotiations.models import Task
from orchestration.negotiations.tasks.base import TIMEOUT

# How soon after a request's timeout the gateway must know of it.
SHOWS_WITHIN = timedelta(seconds=5)
LONGEST_RETRY_AFTER = timedelta(days=1)
MOST_ATTEMPTS_KEPT = 20


def record_unknown(task: Task, outcome: Outcome) -> Next:
    """For a write that may have gone through."""
    _note(task, outcome)
    was_running = task.progress.get("is_running", False)
    task.progress["is_running"] = reconcile.is_still_running(was_running, outcome)
    task.held_because = "It may have gone through. It is looked up before anything is sent again."
    return _follow(task, reconcile.after_send(_doubt(task, task.tries), outcome))


def record_look(task: Task, outcome: Outcome, *, found: bool | None) -> Next:
    """For an answer to the question whether a write went through."""
    following = reconcile.after_look(_doubt(task, task.tries + 1), outcome, found=found)
    if isinstance(following, reconcile.Settled):
        subject = task.negotiation.subject
        ledger.conclude(subject, task.queue, applied=following.applied, how=following.how)
        return Again()
    _count(task, outcome)
    return _follow(task, following)


def record(task: Task, outcome: Outcome) -> Next:
    """For a failure that leaves nothing in doubt."""
    _count(task, outcome)
    if again_at := _policy(task).after(outcome, Budget(task.tries), now=timezone.now()):
        task.due_at = again_at
        return Later(again_at)
    times = f" {task.tries} times" if task.tries > 1 else ""
    return _ask(
        task,
        escalation.FAILED if outcome.verdict is Verdict.PERSISTENT else escalation.ESCALATED,
        f"The {task.title.lower()} failed{times}. {task.error}.",
        "Mend the cause and retry, do it by hand, or abandon the negotiation.",
    )


def try_afresh(task: Task) -> None:
    task.tries, task.with_person, task.due_at = 0, False, timezone.now()
    if not task_queue.committed_write(task):
        task.progress.pop("is_running", None)
    task.save()
    task_queue.attend(task)


def _note(task: Task, outcome: Outcome) -> None:
    task.error = outcome.detail.rstrip(".")
    attempt = {
        "at": timezone.now().isoformat(),
        "what": f"Try {task.tries + 1}",
        "outcome": outcome.verdict.value,
        "detail": outcome.detail,
    }
    task.attempts = [*task.attempts, attempt][-MOST_ATTEMPTS_KEPT:]


def _count(task: Task, outcome: Outcome) -> None:
    _note(task, outcome)
    task.tries += 1
    task.needs_review, task.held_because = True, ""


def _policy(task: Task) -> RetryPolicy:
    terms = task.negotiation.terms
    within = terms.retry_delay + LONGEST_RETRY_AFTER
    return RetryPolicy(terms.most_tries, terms.retry_delay, 1, within)


def _doubt(task: Task, looks: int) -> reconcile.Doubt:
    now = timezone.now()
    return reconcile.Doubt(
        now=now,
        can_arrive_until=now + TIMEOUT,
        shows_within=SHOWS_WITHIN,
        policy=_policy(task),
        looks=Budget(looks),
        is_running=task.progress.get("is_running", False),
    )


def _follow(task: Task, following: reconcile.Next) -> Next:
    if isinstance(following, reconcile.LookUp):
        task.due_at = following.at
        return Later(task.due_at)
    assert isinstance(following, reconcile.AskPerson)  # nothing is resent while in doubt
    return _ask(
        task,
        escalation.UNKNOWN,
        f"The {task.title.lower()} may have gone through. {following.reason}.",
        f"Look for the reference {task.reference} at the gateway, and say which.",
    )


def _ask(task: Task, code: str, cause: str, next_action: str) -> Done:
    group = f"{task.get_queue_display()}s of {task.negotiation.account}: {_GROUPS[code]}"
    escalation.ask(task, code, cause, next_action, group=group, evidence=task.evidence)
    return Done()


_GROUPS = {
    escalation.UNKNOWN: "their fate is unknown",
    escalation.FAILED: "they were refused",
    escalation.ESCALATED: "they keep failing",
}

"""The `follow_up` queue: timers, which block nothing."""

from orchestration.negotiations import tasks
from orchestration.negotiations.models import Task
from orchestration.negotiations.queues.errand import Errand


class FollowingUp(Errand):
    lane = "follow-ups"

    def step(self, task: Task) -> None:
        task.negotiation.stale = True
        task.negotiation.removal_due |= task.action == tasks.SCHEDULED_REMOVAL
        tasks.finish(task)

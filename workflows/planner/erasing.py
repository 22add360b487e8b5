"""Finds and erases the plans that name a person."""

from collections.abc import Sequence

from orchestration.core.actors import Actor
from orchestration.core.models import Subject
from orchestration.core.privacy import erasure, payloads
from orchestration.core.privacy.erasure import Holding, Person, Place
from workflows.planner import plans, pruning
from workflows.planner.models import HttpTool, Plan
from workflows.pruning import families

PLAN_FIELDS = ("question", "stored_steps", "notes", "answer")


class Asked(Holding):
    is_theirs = False

    def __init__(self, plan_id: int) -> None:
        self.plan_id, self.subject = plan_id, Subject("plan", str(plan_id))
        self.summary = f"Plan {plan_id} names them, so its question and answer go."

    def lock(self) -> None:
        plans.find_plan(self.plan_id, lock=True)

    def parts(self) -> Sequence[Subject]:
        runs = families(pruning.runs_of([self.plan_id])).only("pk")
        return [self.subject, *(run.subject for run in runs)]

    def obstacle(self) -> str:
        is_over = plans.find_plan(self.plan_id).finished_at
        return "" if is_over else "It is left to end, unless you stop it."

    def erase(self, actor: Actor) -> None:
        pruning.empty([self.plan_id], payloads.ERASED)


def find(person: Person) -> None:
    named = person.traces(links=True).search(Plan.objects.all(), *PLAN_FIELDS)
    for plan_id in [*named, *map(int, erasure.unfinished_for(person.handles, "plan"))]:
        person.add(Asked(plan_id))


PLACE = Place("HTTP tools", HttpTool.objects.all, ["definition"], is_kept=True)

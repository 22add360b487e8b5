"""Opens an incident for the person who asked, when their plan cannot go on without them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from orchestration.core import subjects
from orchestration.core.actors import ENGINE, Actor
from orchestration.core.errors import Invalid
from orchestration.core.inbox import incidents
from orchestration.core.models import IncidentKind
from orchestration.core.people import audit
from orchestration.core.subjects import Resolution
from orchestration.core.util.values import size_exceeds
from orchestration.core.util.words import shorten
from workflows.language.paths import apply_patch
from workflows.planner import answers
from workflows.planner.models import Plan, Stage
from workflows.planner.steps import Status, having
from workflows.planner.tools.http_value import LARGEST_KB

ASK = "planner.ask_question"
GIVE = Resolution(
    "resume",
    "Give the value",
    "The plan carries on with what you give, and skips what you leave blank. Its answer says "
    "that the value is yours.",
    "queued",
    ASK,
    takes_patch=True,
)
SKIP = Resolution(
    "skip", "Skip it", "The plan carries on without it, and says what is missing.", "queued", ASK
)
STOP = replace(subjects.CANCEL, label="Stop", permission=ASK)


def ask(plan: Plan) -> None:
    failed, asker = having(plan.steps, Status.FAILED), plan.actor.user
    plan.stage, plan.answer = Stage.ASKING, answers.answer(plan.question, plan.steps)
    audit.record("plan.blocked", subject=plan.subject, actor=ENGINE, after="blocked")
    # The inbox is open to all staff, so what the tools said stays on the plan's own page.
    tried = {
        step.id: f"Failed with {', then '.join(each.tool for each in step.failures)}."
        for step in failed
    }
    incidents.open_incident(
        kind=IncidentKind.BLOCKED,
        subject=plan.subject,
        step=failed[0].id,
        code="steps_failed",
        cause=f"“{shorten(plan.question, 300)}” could not be answered: "
        f"{', '.join(tried)} failed, and nothing else is left to try.",
        next_action="Give the value, skip it, or stop.",
        evidence={"facts": tried | {"Re-plans": str(plan.replans)}},
        team=plan.team,
        assignee=asker if asker and asker.is_staff and asker.has_perm(ASK) else None,
    )


def wanted(plan: Plan) -> list[str]:
    """The paths that a person can fill in: what later steps read, or else the step's value."""
    read = [pair for step in having(plan.steps, Status.PENDING) for pair in step.reads.items()]
    paths = [
        [path for path, of in read if of == step.id] or [f"steps.{step.id}.value"]
        for step in having(plan.steps, Status.FAILED)
        if not step.writes
    ]
    return list(dict.fromkeys(path for each in paths for path in each))


def settle(plan: Plan, patch: Mapping[str, Any], by: Actor) -> None:
    """Each failed step takes what the patch has for it, or is skipped."""
    if odd := [path for path in patch if path not in wanted(plan)]:
        choice = ", ".join(wanted(plan))
        raise Invalid(
            "bad_patch", f"{shorten(odd[0], 80)} is not asked for. Give any of: {choice}."
        )
    if size_exceeds(dict(patch), LARGEST_KB * 1024):
        raise Invalid("too_large", f"The values are larger than the limit of {LARGEST_KB} KB.")
    given = apply_patch({"steps": {}}, patch)["steps"]
    for step in having(plan.steps, Status.FAILED):
        step.status = Status.SUCCEEDED if step.id in given else Status.SKIPPED
        step.result, step.person, step.answered_by = given.get(step.id), str(by), ""

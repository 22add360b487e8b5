"""Turns a run's questions into incidents, and lists the answers that each one takes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from orchestration.core import subjects
from orchestration.core.inbox import alerts, incidents
from orchestration.core.outbound import ledger
from orchestration.core.people import teams
from orchestration.core.subjects import Resolution
from orchestration.core.util.durations import format_duration
from workflows.engine.runtime.batch import Work
from workflows.language.state.cursor import PROMPTS, Problem, Question

RESUME = Resolution(
    "resume",
    "Resume",
    "The run carries on, with any change that you make to its data.",
    result="queued",
    takes_patch=True,
)
CANCEL = replace(subjects.CANCEL, label="Cancel the run")
DROP = Resolution(
    "cancel",
    "Do not make the call",
    "The run has ended, and stays as it is. Its `on_end` call is given up.",
    "cancelled",
    destructive=True,
)
APPROVE = Resolution(
    "approve", "Approve", "The run carries on as approved.", "queued", "core.decide_approval"
)
REJECT = Resolution(
    "reject",
    "Reject",
    "The run carries on as rejected.",
    "queued",
    "core.decide_approval",
    destructive=True,
)
# With no form, the note is the whole answer.
ANSWER = Resolution(
    "answer", "Answer", "The run carries on with your answer.", "queued", asks="Your answer"
)
RETRY = Resolution(
    "retry",
    "Correct and retry",
    "The step runs once more. If it fails again, the run fails and is escalated.",
    result="queued",
    takes_patch=True,
    asks="What did you change?",
)
MOVE_AND_RETRY = Resolution(
    "move_and_retry",
    "Move and retry",
    "The run moves to the workflow's current version, and tries that version's step.",
    result="queued",
    permission="workflows.repair_run",
)
# What a new version could mend, with no change to the run's data.
MENDABLE = (
    *(Problem.CALL_FAILED, Problem.MISSING_DATA, Problem.UNKNOWN_VALUE),
    *(Problem.WAIT_TOO_LONG, Problem.BAD_LIST, Problem.KEY_CONFLICT, Problem.UNKNOWN_TEAM),
)
CLOSE = Resolution(
    "close",
    "Close as failed",
    "The run ends as failed. Nothing more is sent.",
    "closed",
    destructive=True,
)
APPLIED = replace(subjects.APPLIED, takes_patch=True)
NOT_APPLIED = replace(subjects.NOT_APPLIED, takes_patch=True)


@dataclass(frozen=True)
class Handling:
    next_action: str
    resolutions: Sequence[Resolution]


def _blocked(next_action: str) -> Handling:
    return Handling(next_action, [RESUME, CANCEL])


_ESCALATED = Handling(
    "Finish the work by hand, or abandon it. It will not be tried again.",
    [subjects.RESOLVED_MANUALLY, subjects.ABANDON],
)
HANDLING = {
    Problem.BLOCK: _blocked("Supply what is needed and resume the run, or cancel it."),
    Problem.MISSING_DATA: _blocked("Supply the missing values and resume the run, or cancel it."),
    Problem.UNKNOWN_VALUE: _blocked("Correct the data and resume the run, or cancel it."),
    Problem.WAIT_TOO_LONG: _blocked("Give it an earlier time and resume the run, or cancel it."),
    Problem.DATA_TOO_LARGE: _blocked("Trim the largest values and resume the run, or cancel it."),
    Problem.BAD_LIST: _blocked("Supply a list and resume the run, or cancel it."),
    Problem.KEY_CONFLICT: _blocked(
        "If this repeats the earlier work, cancel the run. Otherwise correct its data and resume."
    ),
    Problem.APPROVAL: Handling("Approve or reject it.", [APPROVE, REJECT]),
    Problem.QUESTION: Handling("Answer it.", [ANSWER]),
    Problem.UNKNOWN_TEAM: _blocked("Add the team or correct the data, and resume the run."),
    Problem.CALL_FAILED: Handling(
        "Correct the cause and retry, which can be done once, or close the run as failed.",
        [RETRY, CLOSE],
    ),
    Problem.UNKNOWN_OUTCOME: Handling(
        "Look in the partner's records, and say whether it went through.",
        [APPLIED, NOT_APPLIED],
    ),
    Problem.RECOVERY_FAILED: _ESCALATED,
    Problem.DEADLINE: _ESCALATED,
    Problem.RUNAWAY: _ESCALATED,
    Problem.ENDED_AS_FAILED: _ESCALATED,
    Problem.UNDO_FAILED: Handling(
        "Undo by hand what is listed, or leave it standing. It will not be tried again.",
        _ESCALATED.resolutions,
    ),
}


def with_form(offered: Sequence[Resolution]) -> list[Resolution]:
    """The first of a question's answers is the one that takes its values."""
    return [replace(offered[0], takes_values=True, asks=""), *offered[1:]]


def put(work: Work, question: Question, barred: Collection[int] = ()) -> None:
    handling, run = HANDLING[question.problem], work.run
    if run.root_id:
        question = question.with_facts({"Part of": f"Run {run.root_id}"})
    if question.problem in PROMPTS and len(question.cause) > incidents.LONGEST_CAUSE:
        question = question.with_facts({"In full": question.cause})
    if question.problem is Problem.UNKNOWN_OUTCOME:
        for effect in ledger.in_doubt(work.run.subject).filter(strand=work.strand.key):
            question = question.with_facts({"Sent with Idempotency-Key": effect.idempotency_key})
    incidents.open_incident(
        kind=question.problem.kind,
        subject=work.run.subject,
        strand=work.strand.key,
        step=question.step or run.step,
        code=question.problem,
        cause=question.cause,
        evidence=question.evidence,
        next_action=handling.next_action,
        team=teams.find_team(question.owner) if question.owner else run.version.owner,
        barred=barred,
        group_title=question.group_title,
        deciders=[teams.find_team(slug) for slug in question.deciders],
        quorum=question.quorum,
        form=question.form,
    )


def alert(work: Work, failure: Question) -> None:
    """Tells the owner that the run has failed. One alert stands for a burst with the same cause."""
    run, team = work.run, teams.find_team(failure.owner)
    lines = [
        failure.cause,
        f"Owner: {team}.",
        f"Others that end there within {format_duration(alerts.QUIET_FOR)} raise no new alert.",
        alerts.link(run.get_absolute_url()),
    ]
    alerts.raise_alert(
        topic=f"failure:{incidents.group_of(failure.group_title)}:{team.pk}",
        team=team,
        title=f"Failed: {run.subject}, of {run.version.definition.name}",
        body="\n".join(lines),
        work=run.subject,
    )

"""The rule that would keep a run from stopping in the same way again."""

from orchestration.core.outcomes import Blame
from workflows.engine.cursor import CallProgress, Cursor, Problem
from workflows.language.definition import Call, Workflow

_FOR_ANY_STEP: dict[str, str] = {
    Problem.DATA_TOO_LARGE: "Pass ids in place of whole records, and ask partners for fewer "
    "fields or smaller pages.",
    Problem.KEY_CONFLICT: "Build `key` from everything that makes this write different from "
    "another, or stop the source from sending one item twice with different details.",
    Problem.DEADLINE: "Give the workflow a longer `deadline`, or shorten whatever it waited for.",
    Problem.UNKNOWN_VALUE: "Change the expression as the cause suggests, or have the workflow's "
    "`input` schema refuse such data.",
    Problem.WAIT_TOO_LONG: "Give the workflow a longer `deadline`, or cap the wait with `min`.",
    Problem.BAD_LIST: "Require a list, with `maxItems`, in the workflow's `input` schema.",
    Problem.RUNAWAY: "Stop the recursion with an `if`, or split the work among several runs.",
    Problem.UNDO_FAILED: "Give the `undo` a `retry` that outlasts the service's outages. Work "
    "whose writes must be undone should end as failed, because a cancelled run undoes nothing.",
}


def prevention(workflow: Workflow, cursor: Cursor, problem: str, status: str) -> str | None:
    step = workflow.bodies[cursor.scope].steps.get(cursor.step)
    if problem in _FOR_ANY_STEP:
        return _FOR_ANY_STEP[problem]
    if status in ("succeeded", "running", "waiting") or problem == Problem.APPROVAL:
        return None
    if problem == Problem.MISSING_DATA and cursor.question:
        paths = ", ".join(cursor.question.paths)
        return (
            f"Have the source supply {paths}, give it a value under `defaults`, or test for it "
            f"with an `if` before “{cursor.step}”."
        )
    if isinstance(step, Call) and cursor.call and cursor.call.last_error:
        return _for_call(step, cursor.call)
    if cursor.last_choice.get("attempts"):
        return "Give the call that failed a `fallback`, or check its data before it is sent."
    return _for_choice(cursor)


def _for_call(step: Call, progress: CallProgress) -> str:
    if progress.in_doubt and progress.candidate:
        return f"A fallback cannot be verified. Make it a step of its own, after “{step.id}” fails."
    if progress.in_doubt and step.verify:
        return (
            f"Check that the `verify` of “{step.id}” gives a clear answer, or allow more `retry`."
        )
    if progress.in_doubt and step.idempotent:
        return f"Give “{step.id}” a `verify` look-up, for when its resends go unanswered too."
    if progress.in_doubt:
        return (
            f"Give “{step.id}” a `verify` look-up, or `idempotent: true` if the partner honours "
            "Idempotency-Key. Then this is settled without a person."
        )
    if progress.child:
        return f"See why run {progress.child} stopped."
    if progress.blame is Blame.NOBODY:
        return "The call was refused before it left. Mend the set-up that the cause names."
    if progress.blame is not Blame.ITEM and progress.lasting:
        return "Renew the connection's credentials and credit before they run out."
    if progress.blame is not Blame.ITEM:
        return f"Give “{step.id}” a `fallback`, or a `retry` that outlasts the service's outages."
    return (
        f"Test for this case with an `if` before “{step.id}”, or send it to a step that deals with "
        "it, using `on_failure`."
    )


def _for_choice(cursor: Cursor) -> str | None:
    choice = cursor.last_choice
    if "condition" not in choice:
        return None
    condition = choice["condition"]
    lacking = [
        row["path"]
        for row in choice["values"]
        if row["missing"] or row["shown"] in ("null", "blank text")
    ]
    if lacking:
        return f"Have whatever starts this workflow always supply {', '.join(lacking)}."
    if condition["result"] == "unknown":
        return f"Convert the value in “{condition['step']}” with `number()` or `text()`."
    return (
        f"This is the way that “{condition['step']}” takes when “{condition['text']}” is "
        f"{condition['result']}. To avoid the stop, mend that at the source or give that way a "
        "step that needs no person."
    )

"""Tells whether a way out of a condition would avoid an approval that another way meets."""

from collections.abc import Collection, Iterable

from workflows.builder.sheet import Place
from workflows.language.definition import CHILD_RUN, End
from workflows.language.outline import Body, StepOutline

# An event can be someone's consent, and a step that cannot be read might be anything.
_ASKING = ("approve", "block", "wait_for", None)


def skips_approval(place: Place, target: str) -> bool:
    """Whether `unknown` would, if it led to the target. In doubt, it is taken to."""
    body, step = place.body, place.step
    there = body.steps.get(target)
    if there is None:
        return True
    ending = there.step
    if isinstance(ending, End) and ending.status != "succeeded":
        return False
    others = [each.target for each in step.exits if each.label != "unknown"]
    answers = [each for each in step.exits if each.label not in ("else", "unknown")]
    if not answers or _may_ask(body, others, avoiding=(target, step.id)):
        return True
    # The answer can be carried out of a body, to an approval that comes after it.
    return not _asks(there) and any(
        _may_ask(inner.outer, [each.target for each in inner.holder.exits])
        for inner in body.outwards()
        if inner.outer and inner.holder
    )


def _may_ask(body: Body, starts: Iterable[str], avoiding: Collection[str] = ()) -> bool:
    pending, seen = list(starts), set(avoiding)
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        step = body.steps.get(name)
        if step is None or _asks(step):
            return True
        pending += [each.target for each in (*step.exits, step.limit and step.limit.then) if each]
    return False


def _asks(step: StepOutline) -> bool:
    return (
        step.kind in _ASKING
        or any(request.action.text == CHILD_RUN for request in step.requests)
        or any(_asks(inner) for body in step.bodies.values() for inner in body.steps.values())
    )

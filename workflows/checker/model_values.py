"""Warns where a language model's answer reaches a write with no condition or approval between."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from orchestration.core import actions
from orchestration.core.errors import Invalid
from workflows.checker.recovery import is_write
from workflows.language.outline import BodyOutline, Outline, Reference, RequestOutline, StepOutline
from workflows.language.paths import Location, split
from workflows.language.spelling import code
from workflows.language.steps.base import kind_of
from workflows.language.steps.call import Call

# Each place in the run's data that holds an untested answer, with the step that asked for it.
Untested = frozenset[tuple[tuple[str, ...], str]]
_TESTS = ("if", "switch")


def check_model_values(outline: Outline) -> None:
    if any(_asks(step) for _, step in outline.places.values()):
        _Flow(outline).through(outline.body, frozenset())


def _asks(step: StepOutline) -> bool:
    known = actions.registered()
    called = (
        known.get(each.action.text) for each in step.requests if each.role in ("call", "fallback")
    )
    return any(action and action.asks_a_model for action in called)


class _Flow:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.reads: defaultdict[int, list[Reference]] = defaultdict(list)
        for reference in outline.references:
            self.reads[id(outline.step_at(reference.at)[1])].append(reference)
        self.reported: set[Location] = set()
        self.known: dict[tuple[str, Untested], Untested] = {}

    def through(self, body: BodyOutline, entering: Untested) -> Untested:
        """What can be untested when the body ends. Its ends' output is under ("output",)."""
        if (body.scope, entering) in self.known:
            return self.known[body.scope, entering]
        arriving = {body.start.target: entering} if body.start else {}
        pending, ending = list(arriving), Untested()
        while pending:
            if (step := body.steps.get(pending.pop())) is None:
                continue
            before = arriving[step.id]
            after = self._past(step, before)
            ending |= after if kind_of(step).ends else Untested()
            ways = [(each.target, after) for each in step.exits]
            ways += [(step.limit.then.target, before)] if step.limit and step.limit.then else []
            for target, untested in ways:
                if target not in arriving or not untested <= arriving[target]:
                    arriving[target] = untested | arriving.get(target, Untested())
                    pending.append(target)
        self.known[body.scope, entering] = ending
        return ending

    def _past(self, step: StepOutline, untested: Untested) -> Untested:
        if step.kind in _TESTS or kind_of(step).asks_a_person:
            return Untested()
        own = self.reads[id(step)]
        for request in filter(is_write, step.requests):
            self._warn(step, request, _sources(_under(own, request.at), untested))
        sources, result = _sources(own, untested), ("steps", step.id)
        if step.kind == "set":
            return untested | {
                (("vars", name), source)
                for name in step.variables
                for source in _sources((each for each in own if name in each.at), untested)
            }
        if step.bodies:
            inner = untested | {(("item",), source) for source in sources}
            ended = Untested().union(*(self.through(each, inner) for each in step.bodies.values()))
            kept = {each for each in ended if each[0][0] == "steps" and step.kind == "parallel"}
            return (
                untested
                | kept
                | {(result, source) for place, source in ended if place == ("output",)}
            )
        if kind_of(step).ends:
            return untested | {(("output",), source) for source in sources}
        if isinstance(step.step, Call) and step.step.request.expect:
            return untested
        made = {step.id} if _asks(step) else set() if any(map(is_write, step.requests)) else sources
        return untested | {(result, source) for source in made}

    def _warn(self, step: StepOutline, request: RequestOutline, sources: set[str]) -> None:
        if sources and request.at not in self.reported:
            self.reported.add(request.at)
            self.outline.report(
                "unchecked-model-value",
                f"What the model answers at {code(min(sources))} reaches this write untested.",
                "Put an `if`, `switch` or `approve` between them, or give that step an `expect`.",
                at=request.at,
                step=step.id,
                severity="warning",
            )


def _under(references: Iterable[Reference], at: Location) -> list[Reference]:
    return [each for each in references if each.at[: len(at)] == at]


def _sources(references: Iterable[Reference], untested: Untested) -> set[str]:
    found = set()
    for reference in references:
        with suppress(Invalid):
            path = tuple(map(str, split(reference.text)))
            if path[:1] + path[2:3] != ("steps", "tokens"):
                found |= {
                    source for place, source in untested if path[: len(place)] == place[: len(path)]
                }
    return found

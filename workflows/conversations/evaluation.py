"""Scores a router on a file of cases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from orchestration.core.errors import Invalid, read
from orchestration.core.management.base import table
from orchestration.core.util import files
from orchestration.core.util.values import parse_json
from workflows.conversations import routing
from workflows.conversations.classifiers import EXCHANGES_SEEN, Question, Said
from workflows.conversations.rules import Selection, select
from workflows.conversations.spec import INFORMATION, LONGEST_MESSAGE, UNCERTAIN, RouterSpec


class _Said(BaseModel):
    role: Literal["visitor", "assistant"]
    text: str


class Case(BaseModel):
    message: str
    history: list[_Said] | None = None
    active: str | None = None
    page: str | None = None
    offer: str | None = None
    destination: str | None = None
    active_after: str | None = None

    def is_met_by(self, got: Selection) -> bool:
        same_flow = "active_after" not in self.model_fields_set or got.active == self.active_after
        return got.destination == self.destination and same_flow


def read_cases(path: Path, router: RouterSpec) -> list[Case]:
    cases = []
    for number, line in files.read_lines(path):
        where = f"{path}, line {number}"
        given = parse_json(line, where)
        try:
            case = read(Case, given)
        except Invalid as refusal:
            raise Invalid("bad_case", f"{where}: {refusal.detail}") from refusal
        if stranger := {case.active, case.offer} - {None, *router.flows}:
            raise Invalid("bad_case", f"{where}: {router.name} has no flow {stranger.pop()!r}.")
        cases.append(case)
    if not cases:
        raise Invalid("no_cases", f"{path} holds no cases.")
    return cases


def route_all(router: RouterSpec, cases: Sequence[Case]) -> Iterator[Selection]:
    """With no time limit, so that a busy machine gives the same figures."""
    classifier = routing.build(router)
    for case in cases:
        history = [Said(each.role, each.text) for each in case.history or []]
        question = Question(
            case.message[:LONGEST_MESSAGE],
            case.active,
            history[-2 * EXCHANGES_SEEN :],
            case.page or "",
            case.offer,
        )
        routine = routing.by_rule(router, question)
        yield (
            routine.selection
            if routine
            else select(router, case.active, classifier.classify(question))
        )


def report(router: RouterSpec, cases: Sequence[Case], results: Sequence[Selection]) -> list[str]:
    scored = [(case, got) for case, got in zip(cases, results, strict=True) if case.destination]
    if not scored:
        rows = [
            {"message": case.message[:60], **got.as_json()}
            for case, got in zip(cases, results, strict=True)
        ]
        return [table(rows, ""), "", "No case has a `destination`, so there is nothing to score."]
    right = sum(case.is_met_by(got) for case, got in scored)
    wrong_starts = sum(
        got.active != case.active and got.destination != case.destination for case, got in scored
    )
    counts = Counter((case.destination, got.destination) for case, got in scored)
    used = {name for pair in counts for name in pair}
    names = [name for name in (*router.flows, INFORMATION, UNCERTAIN) if name in used]
    confusion = [
        {"expected \\ got": wanted, **{name: counts[wanted, name] for name in names}}
        for wanted in [*names, *sorted(map(str, used - set(names)))]
    ]
    return [
        f"Accuracy: {right} of {len(scored)} ({right / len(scored):.1%}).",
        f"A wrong flow started: {wrong_starts} ({wrong_starts / len(scored):.1%}).",
        "",
        table(confusion, ""),
    ]

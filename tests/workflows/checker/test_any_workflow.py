"""The checker against every possible run of small workflows, and against damaged files."""

import json
import random
from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.core.util.values import require_storable
from tests.workflows.checker.writing import READ, WRITE, limit, source
from workflows.checker import Site, check
from workflows.language.document import read_document
from workflows.language.reader import load
from workflows.language.steps.block import Block
from workflows.language.steps.call import Call

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)

SOUND = source(
    "a: {switch: [{when: input.n > 1, then: b}], else: c, unknown: d}",
    f"b: {{{WRITE}, retry: {{attempts: 2}}, key: 'k{{{{ input.n }}}}', fallback: [{{{READ}}}],"
    f" verify: {{{READ}, found: result.body, after: 1s}}, on_failure: d, next: done}}",
    "c: {approve: Pay, timeout: 1d, approved: b, rejected: done, on_timeout: done}",
    f"d: {{set: {{n: 1}}, next: a, {limit(2)}}}",
)


def random_workflow(seed):
    chance, steps = random.Random(seed), []
    for name in "abcde":
        x, y, z = chance.choices([*"abcde", "done"], k=3)
        keys = chance.choice(
            [
                f"{READ}, next: {x}, on_failure: {y}",
                f"block: Help, next: {x}",
                f"if: input.x, then: {x}, else: {y}, unknown: done",
            ]
        )
        bound = limit(chance.randint(1, 3), chance.choice([z, "done"]))
        steps.append(f"{name}: {{{keys}, {bound if chance.random() < 0.6 else ''}}}")
    return source(*steps)


def most(workflow, score):
    """The highest score of any run, by trying them all. `score` gives (points, new memory)."""

    @cache
    def onward(name, entered, memory):
        step = workflow.steps[name]
        visits = entered.count(name)
        if step.limit and visits >= step.limit.visits:
            return onward(step.limit.then, entered, memory)
        # `within` may have run out at any time after the first entry.
        best = 0
        if visits:
            used_up = tuple(sorted((*entered, *[name] * (step.limit.visits - visits))))
            best = onward(step.limit.then, used_up, memory)
        entered = tuple(sorted((*entered, name))) if step.limit else entered
        for label, target in step.exits() or [("", None)]:
            points, remembered = score(step, label, memory)
            best = max(best, points + (onward(target, entered, remembered) if target else 0))
        return best

    return onward(workflow.start, (), None)


def reruns_by_a_person(call):
    def score(step, label, memory):
        if step.id == call:
            return int(memory == "asked"), "failed" if label == "on_failure" else None
        return 0, "asked" if memory and isinstance(step, Block) else memory

    return score


def test_verdicts_hold_for_every_run():
    sound = recursive = 0
    for text in map(random_workflow, range(300)):
        report, workflow = check(text), load(text)
        if any(finding.code == "unbounded-loop" for finding in report.errors):
            continue
        named = {each.step for each in report.errors if each.code == "recursive-recovery"}
        for name, step in workflow.steps.items():
            if isinstance(step, Call) and most(workflow, reruns_by_a_person(name)) > 1:
                recursive += 1
                assert name in named, text
        if report.worst_case:
            sound += 1
            assert most(workflow, lambda *_: (1, None)) <= report.worst_case.steps, text
    assert sound
    assert recursive


def assert_usable(report):
    assert (report.workflow is None) == bool(report.errors)
    for finding in report.findings:
        assert finding.line
        assert finding.fix
        require_storable(finding.as_json())


@seeded
@given(
    st.integers(0, len(SOUND)),
    st.integers(0, 12),
    st.text("{}[]:,'\"\\&*!|>#%?- \t\n\0\x85a0.", max_size=3) | st.text(max_size=2),
)
def test_damaged_text_gives_findings(position, length, inserted):
    assert_usable(check(SOUND[:position] + inserted + SOUND[position + length :]))


@seeded
@given(
    st.sampled_from(sorted((at for at in read_document(SOUND).lines if at), key=str)),
    st.sampled_from([None, True, -1, 1e300, "", "\0", "{{", "a", [], [[]], {}, {"": None}]),
)
def test_any_value_in_any_place_gives_findings(at, value):
    holder = workflow = read_document(SOUND).value
    for segment in at[:-1]:
        holder = holder[segment]
    holder[at[-1]] = value
    assert_usable(check(json.dumps(workflow), Site(teams=["ops"], connections=["partner"])))

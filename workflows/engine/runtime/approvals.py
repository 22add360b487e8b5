"""Checks who may approve a step, and who may edit a run's data when it affects an approval."""

from collections.abc import Collection, Mapping

import networkx as nx
from django.db.models import Q

from orchestration.core.actors import Actor
from orchestration.core.errors import Forbidden
from orchestration.core.models import Incident, IncidentKind
from orchestration.core.util.exact_json import fingerprint
from workflows.engine.pure import flow
from workflows.engine.runtime.batch import Work
from workflows.language.definition import Place, Workflow
from workflows.language.paths import MISSING, follow, lookup, path_to, split
from workflows.language.steps.approve import Approve
from workflows.language.steps.block import Block
from workflows.language.steps.set import Set
from workflows.language.steps.switch import Switch
from workflows.language.templates import paths_in
from workflows.models import ReusableResult, Run, Strand


def barred(work: Work) -> list[int]:
    """The users who may not approve the strand's present step."""
    step, root = work.at.step, work.batch.root_of(work.run)
    if not (isinstance(step, Approve) and step.four_eyes):
        return []
    return [*filter(None, [root.started_by_id]), *root.changed_by]


def require_other_eyes(work: Work, actor: Actor) -> None:
    step = work.at.step
    if isinstance(step, Approve) and step.four_eyes:
        if actor.user is None:
            raise Forbidden("four_eyes", "This approval needs a named user.")
        if actor.user.pk in barred(work):
            detail = f"{actor} started this run or changed its data, so someone else must approve."
            raise Forbidden("four_eyes", detail)


def data_digests(work: Work) -> dict[str, str]:
    """Of what an approval is given for, and of each result and variable as a whole."""
    written = [(root, name) for root in ("vars", "steps") for name in work.at.data[root]]
    return {path_to(*each): fingerprint(follow(work.at.data, each)) for each in written} | _read(
        work
    )


def is_unchanged(work: Work, before: Mapping[str, str]) -> bool:
    """A path that only a later version reads is judged by the whole that it is part of."""
    now = data_digests(work)
    paths = (
        path if path in before or not path else path_to(*split(path)[:2]) for path in _read(work)
    )
    return all(path in before and before[path] == now.get(path) for path in paths)


def _read(work: Work) -> dict[str, str]:
    """Its question, the input, and what later steps read."""
    at, workflow = work.at, work.at.workflow
    assert at.cursor.question is not None
    ahead = flow.ahead_of(flow.graph_of(workflow), (at.cursor.scope, at.cursor.step))
    paths = {path for place in ahead for path in workflow.reads.get(place, ())}
    read = {
        path: lookup(at.data, path)
        for path in paths
        if split(path)[0] not in ("input", "item", "run")
    }
    given = {"input": at.data["input"], "item": at.data.get("item"), "": at.cursor.question.cause}
    return {path: fingerprint(each) for path, each in (read | given).items() if each is not MISSING}


def needs_approver(work: Work, paths: Collection[str]) -> str:
    """Why only an approver may change these paths, or nothing if anyone may."""
    if not paths:
        return ""
    at, strand = work.at, work.strand
    # Only the input is shared with a strand's siblings.
    unaffected = Strand.objects.none()
    if strand.parent_id and all(split(path)[0] != "input" for path in paths):
        unaffected = Strand.objects.filter(parent=strand.parent_id).exclude(pk=strand.pk)
    approvals = Incident.objects.filter(
        Q(status="open") | Q(resolution="approve"),
        kind=IncidentKind.APPROVAL,
        subject_type="run",
        subject_id__in=_with_its_ancestors(work.run),
    )
    others = {str(pk) for pk in unaffected.values_list("pk", flat=True)} if approvals else set()
    reused = work.batch.root_of(work.run).reusable.filter(kind=ReusableResult.Kind.APPROVAL)
    was_reused = work.batch.root_of(work.run).restart_of_id and reused.exclude(taken_at="").exists()
    if was_reused or any(approval.strand not in others for approval in approvals):
        return "This run was approved, or is being approved, with its present data."

    # A block that leads straight back to a condition has its patch tested again.
    retested = Q(pk=None)
    if isinstance(at.step, Block):
        retested = Q(strand=strand, step=at.step.next)
    choices = (
        work.run.history.filter(kind="choice").exclude(retested).exclude(strand__in=unaffected)
    )
    made = set(choices.values_list("scope", "step").distinct().order_by())
    # The history has the names from before a move.
    has_moved = bool(work.run.first_names)
    for scope, name in sorted(_before_an_approval(at.workflow)):
        is_renamed = has_moved and (scope or name in work.run.first_names)
        is_made = (scope, name) in made or is_renamed
        step = at.workflow.bodies[scope].steps[name]
        if not (is_made and isinstance(step, Switch)):
            continue
        read = _with_sources(at.workflow, [path for case in step.cases for path in case.when.paths])
        if clash := next(
            (path for path in paths if any(_overlap(path, each) for each in read)), ""
        ):
            return f"“{name}” read {clash} on the way to deciding whether approval is needed."
    return ""


def _with_sources(workflow: Workflow, paths: list[str]) -> list[str]:
    """Those paths, and the data from which `set` steps compute any of them."""
    sources = [
        (path_to("vars", name), paths_in(value))
        for _, step in workflow.every_step()
        if isinstance(step, Set)
        for name, value in step.values.items()
    ]
    found = list(paths)
    for path in found:  # it grows on the way
        for variable, read in sources:
            if _overlap(variable, path):
                found += [each for each in read if each not in found]
    return found


def _with_its_ancestors(run: Run) -> list[str]:
    return [str(run.pk), *(_with_its_ancestors(run.parent.run) if run.parent else [])]


def _before_an_approval(workflow: Workflow) -> set[Place]:
    graph = flow.graph_of(workflow)
    found = [(scope, step.id) for scope, step in workflow.every_step() if isinstance(step, Approve)]
    return {earlier for place in found for earlier in nx.ancestors(graph, place)}


def _overlap(one: str, other: str) -> bool:
    return all(str(a) == str(b) for a, b in zip(split(one), split(other), strict=False))

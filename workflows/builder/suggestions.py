"""The paths that the builder's forms suggest, and the sample data that shows their values."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from orchestration.core.errors import Invalid
from workflows.builder.forms.input_fields import leaves
from workflows.builder.sheet import Place, Sheet
from workflows.checker.references import RUN_FIELDS, failure_fields
from workflows.language import inputs, templates, tree
from workflows.language.expressions.values import Unknown
from workflows.language.outline import BodyOutline, StepOutline
from workflows.language.paths import path_to
from workflows.language.steps.base import kind_of
from workflows.language.steps.set import Set
from workflows.models import Run, Variable

RECENT_RUNS = 10
MOST = 300


def recent_runs(workflow_name: str) -> QuerySet[Run]:
    runs = Run.objects.filter(version__workflow__name=workflow_name, unlisted=False, pruned_at=None)
    return runs.only("label", "status").order_by("-pk")[:RECENT_RUNS]


def _variables() -> dict[str, Any]:
    return dict(Variable.objects.values_list("name", "value"))


def of_run(run: Run, body: BodyOutline) -> dict[str, Any]:
    """The run's data as it is now. In a `for_each`, it is that of an item of the run."""
    data: dict[str, Any] = {"input": run.input, "run": run.facts(), "env": _variables() | run.env}
    for each in reversed(body.outwards()):
        strands = run.strands.filter(cursor__scope=each.scope) if each.outer else [run.trunk]
        if strand := next(iter(strands[:1]), None):
            data |= strand.given
            for root, own in (
                ("vars", strand.vars),
                ("steps", strand.results),
                ("failures", strand.failures),
            ):
                data[root] = data.get(root, {}) | own
        else:
            _enter(data, each, run.started_at)
    return data


def of_input(
    given: dict[str, Any], sheet: Sheet, body: BodyOutline, step: StepOutline | None, now: datetime
) -> dict[str, Any]:
    """Its variables come from the `set` steps that are written above this step."""
    facts = {"id": 1, "workflow": sheet.outline.name, "version": 1, "started_at": now.isoformat()}
    data = {
        "input": given,
        "vars": {},
        "steps": {},
        "failures": {},
        "run": facts,
        "env": _variables(),
    }
    if workflow := sheet.outline.workflow:
        data, _ = inputs.with_defaults(data, workflow.defaults, ("input",))
    bodies = body.outwards()[::-1]
    for each, last in zip(bodies, [*(inner.holder for inner in bodies[1:]), step], strict=True):
        _enter(data, each, now)
        for earlier in each.steps.values():
            if earlier is last:
                break
            if isinstance(earlier.step, Set):
                with suppress(Unknown, Invalid):
                    data["vars"] |= templates.render(earlier.step.values, data, clock=lambda: now)
    return data


def _enter(data: dict[str, Any], body: BodyOutline, now: datetime) -> None:
    """Gives the body of a `for_each` the first item of its list."""
    if body.holder and body.holder.items:
        with suppress(Unknown):
            items = body.holder.items.evaluate(data, lambda: now)
            if isinstance(items, list) and items:
                data["item"] = items[0]


def paths(sheet: Sheet) -> list[str]:
    declared = leaves(dict(sheet.outline.input_schema or {}), ())
    found = [
        *(path_to("input", *leaf["names"]) for leaf in declared),
        *sorted(reference.text for reference in sheet.outline.references),
        *(path for place in sheet.places.values() for path in _given_by(sheet, place)),
        *(f"run.{name}" for name in RUN_FIELDS),
    ]
    return list(dict.fromkeys(found))[:MOST]


def _given_by(sheet: Sheet, place: Place) -> Iterator[str]:
    step = place.step
    variables = tree.under(tree.get(sheet.value, place.at), "set")
    yield from (
        path_to("vars", name) for name in (variables if isinstance(variables, dict) else ())
    )
    kind = kind_of(step)
    if (shape := kind.result_shape(step)) and not step.bodies:
        yield from (path_to("steps", step.id, name) for name in shape.fields)
        answers = step.form["properties"] if step.form else ()
        yield from (path_to("steps", step.id, "values", name) for name in answers)
    elif kind.has_result:
        yield path_to("steps", step.id)
    yield from (path_to("failures", step.id, name) for name in failure_fields(step))
    if step.kind == "for_each":
        yield "item"


def paths_in_data(value: Any, path: str = "") -> Iterator[str]:
    """The paths that sample data has. A list is known by its first item."""
    if isinstance(value, list):
        parts = [(f"{path}[0]", item) for item in value[:1]]
    else:
        fields = value.items() if isinstance(value, dict) else ()
        parts = [(path_to(path, key) if path else key, item) for key, item in fields]
    yield from (inner for inner, _ in parts)
    for inner, item in parts:
        yield from paths_in_data(item, inner)

"""The builder's pages that change a draft: its steps, its settings and its YAML."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect

from orchestration.core.util import exact_json
from orchestration.core.util.values import is_id
from orchestration.core.util.words import shorten
from workflows.builder import edits, suggestions
from workflows.builder.admin.base import Bench
from workflows.builder.admin.graph import before_url, insert_url, listed, step_url
from workflows.builder.edits import Gap
from workflows.builder.fixes import fixes_for
from workflows.builder.forms.settings import change_settings
from workflows.builder.forms.steps import LABELS, Filled, change_step, new_step
from workflows.builder.sheet import Sheet
from workflows.language import inputs
from workflows.language.expressions import functions
from workflows.language.spelling import code
from workflows.language.steps.base import KINDS

_LONGEST_NOTES = 1000


def step(bench: Bench) -> HttpResponse:
    sheet, draft = bench.sheet(), bench.draft
    place = sheet.places.get(bench.request.GET.get("at", ""))
    if place is None:
        return _gone(bench)
    context: dict[str, Any] = {
        "node": place.id,
        "place": place,
        "kind": KINDS.get(place.step.kind or ""),
        "findings": listed(draft, sheet, sheet.findings_at(place)),
        "remove_url": step_url(draft, place.id, "remove"),
        "inserts": [
            ("Before this step", before_url(draft, place)),
            *(
                (
                    LABELS.get(way.label, way.label.capitalize()),
                    insert_url(draft, place.id, [way.label]),
                )
                for way in sheet.ways_from(place)
            ),
        ],
    }
    if place.step.kind is None:
        return bench.page("step", **context)
    return _form_page(bench, lambda: change_step(sheet, place, bench.typing), "step", **context)


def insert(bench: Bench) -> HttpResponse:
    sheet, query = bench.sheet(), bench.request.GET
    gap, kind = _gap(sheet, query), query.get("kind", "")
    if gap is None:
        return _gone(bench)
    labels = [LABELS.get(way.label, way.label).lower() for way in gap.ways]
    context: dict[str, Any] = {
        "gap": gap,
        "ways": ", ".join(label for label in labels if label != "next"),
        "node": gap.after and gap.after.id,
        "after_url": gap.after and step_url(bench.draft, gap.after.id),
    }
    if kind not in KINDS:
        return bench.page("kinds", kinds=KINDS, **context)
    context["kind"] = KINDS[kind]
    return _form_page(
        bench, lambda: new_step(sheet, gap, kind, bench.typing), "new_step", **context
    )


def settings(bench: Bench) -> HttpResponse:
    sheet = bench.sheet()
    findings = listed(bench.draft, sheet, sheet.findings_at(None) if sheet.places else [])
    return _form_page(
        bench,
        lambda: change_settings(sheet, bench.typing),
        "settings",
        tab="settings",
        findings=findings,
    )


def yaml(bench: Bench) -> HttpResponse:
    # Browsers send CRLF, which would make unchanged text look new.
    text = bench.request.POST.get("source", bench.base).replace("\r\n", "\n")
    if bench.is_posted and bench.save(lambda: text, "Edited the YAML"):
        return redirect(bench.draft.url("yaml"))
    return bench.page("yaml", "yaml", text=text)


def remove(bench: Bench) -> HttpResponse:
    sheet = bench.sheet()
    place = sheet.places.get(bench.request.GET.get("at", ""))
    if place is None:
        return _gone(bench)
    edits.remove_step(sheet, place)
    return bench.save_and_return(sheet.text, f"Removed {code(place.name)}")


def fix(bench: Bench) -> HttpResponse:
    sheet = bench.sheet()
    number, _, label = bench.request.POST.get("fix", "").partition(" ")
    findings = sheet.report.findings[int(number) :][:1] if is_id(number) else ()
    for finding in findings:
        for each in fixes_for(sheet, finding):
            if each.label == label:
                each.apply()
                where = f" at {code(finding.step)}" if finding.step else ""
                return bench.save_and_return(sheet.text, f"Mended a fault{where}: {label}")
    return _gone(bench)


def _form_page(
    bench: Bench, fill: Callable[[], Filled], template: str, **context: Any
) -> HttpResponse:
    if not bench.sheet().is_editable:
        messages.warning(bench.request, "Forms cannot change this file until its YAML is mended.")
        return redirect(bench.draft.url("yaml"))
    filled = fill()
    if (
        bench.typing.is_saving
        and not filled.form.has_errors
        and bench.save(filled.text, filled.summary)
    ):
        if filled.notes:
            messages.warning(bench.request, shorten(" ".join(filled.notes), _LONGEST_NOTES))
        wanted = filled.to_add[:1]
        return redirect(insert_url(bench.draft, filled.node, wanted) if wanted else bench.draft)
    return bench.page(template, form=filled.form, **_for_previews(bench), **context)


def _for_previews(bench: Bench) -> dict[str, Any]:
    may_see_runs = bench.actor.may("workflows.view_run")
    return {
        "recent_runs": suggestions.recent_runs(bench.draft.name) if may_see_runs else [],
        "sample": exact_json.dumps(
            inputs.example_of(bench.sheet().outline.input_schema) or {}, indent=2
        ),
        "functions": sorted(functions.registered().values(), key=attrgetter("name")),
    }


def _gap(sheet: Sheet, query: QueryDict) -> Gap | None:
    if after := sheet.places.get(query.get("after", "")):
        ways = [way for way in sheet.ways_from(after) if way.label in query.getlist("way")]
        return Gap(after.body, ways, after) if ways else None
    if before := sheet.places.get(query.get("before", "")):
        return Gap(before.body, sheet.ways_to(before), before=before.name)
    bodies = (body for body in sheet.outline.body.inwards() if body.scope == query.get("first"))
    return next((Gap(body, [sheet.start_of(body)]) for body in bodies), None)


def _gone(bench: Bench) -> HttpResponse:
    messages.warning(bench.request, "That is no longer in the draft, so nothing was changed.")
    return redirect(bench.draft)

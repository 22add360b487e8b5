"""The pages that look at a draft and change nothing."""

from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from orchestration.core.errors import Invalid
from orchestration.core.util.durations import format_duration
from workflows.admin.start_form import start_form
from workflows.builder import comparing
from workflows.builder.admin import picture
from workflows.builder.admin.bench import Bench
from workflows.builder.admin.listing import listed
from workflows.builder.rehearsing import script_form, trace_of
from workflows.builder.sheet import Sheet
from workflows.checker import check
from workflows.graph import Mark
from workflows.language.events import is_json
from workflows.simulation import simulator

MOST_NOTES = 200
MOST_STEPS = 20_000  # a page must not spend the whole budget of a run


def overview(bench: Bench) -> HttpResponse:
    sheet = bench.sheet()
    # An empty draft needs an invitation, not a list of what it lacks.
    is_blank = sheet.is_editable and not sheet.places
    findings = [] if is_blank else listed(bench.draft, sheet, sheet.report.findings)
    return bench.page("overview", findings=findings, is_blank=is_blank)


def simulate(bench: Bench) -> HttpResponse:
    sheet = bench.sheet()
    # Without this site's names, so that it can be rehearsed before its connections exist.
    workflow = check(bench.base).workflow
    if workflow is None:
        return bench.page(
            "simulate", "simulate", findings=listed(bench.draft, sheet, sheet.report.errors)
        )
    given = start_form(workflow, bench.base, bench.request.POST or None)
    if not bench.typing.is_saving:
        given.errors.clear()  # choosing a fault is not yet asking for a run
    faults, script = script_form(sheet, workflow, bench.typing)
    context: dict[str, Any] = {"input_form": given, "form": faults}
    if not (bench.typing.is_saving and given.is_valid() and not faults.has_errors):
        return bench.page(
            "simulate", "simulate", draw=lambda: picture.for_looking(sheet), **context
        )
    try:
        result = simulator.simulate(workflow, given.cleaned_data["input"], script, MOST_STEPS)
    except Invalid as refusal:
        return bench.page("simulate", "simulate", refusal=refusal.detail, **context)
    return bench.page(
        "simulate",
        "simulate",
        result=result,
        elapsed=format_duration(result.elapsed),
        notes=[(format_duration(after), note) for after, note in result.timeline[-MOST_NOTES:]],
        earlier_notes=max(len(result.timeline) - MOST_NOTES, 0),
        draw=lambda: picture.for_looking(sheet, trace_of(result)),
        **context,
    )


def compare(bench: Bench) -> HttpResponse:
    published, sheet = bench.published(), bench.sheet()
    if published is None:
        return bench.page("compare", "compare")
    changes = list(comparing.changes(Sheet(published.source, bench.site), sheet))
    tones = {"added": "green", "changed": "blue"}
    marks = {
        each.node: [Mark(each.what.capitalize(), tones[each.what])]
        for each in changes
        if each.what in tones
    }
    return bench.page(
        "compare",
        "compare",
        changes=changes,
        lines=comparing.changed_lines(published.source, sheet.source),
        draw=lambda: picture.for_looking(sheet, marks=marks),
    )


def revisions(bench: Bench) -> HttpResponse:
    kept = bench.draft.revisions.select_related("saved_by").defer("source").order_by("-number")
    return bench.page("revisions", "revisions", revisions=kept)


def download(bench: Bench) -> HttpResponse:
    name = f"{slugify(bench.draft.name) or 'workflow'}.{'json' if is_json(bench.base) else 'yaml'}"
    disposition = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(bench.base, content_type="text/plain; charset=utf-8", headers=disposition)

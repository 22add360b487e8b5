"""The page that checks an uploaded file, of ours or of another tool. Nothing is stored."""

import hashlib
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.safestring import mark_safe

from orchestration.core.admin.base import Pages
from orchestration.core.util.values import decode_text
from workflows.builder.diagram import Drawing
from workflows.builder.sheet import Sheet
from workflows.checker import Site
from workflows.foreign import diagram
from workflows.foreign.formats import is_xml
from workflows.graph import Overlay
from workflows.graph.diagram import marks_for, title_of
from workflows.graph.svg import render
from workflows.language.document import MAX_SOURCE_BYTES
from workflows.lint import command, files

MOST_LISTED = 200


def check_a_file(pages: Pages, request: HttpRequest) -> HttpResponse:
    upload = request.FILES.get("file")
    context = _checked(upload.read(MAX_SOURCE_BYTES + 1), str(upload.name)) if upload else {}
    return pages.page(request, "workflows/check.html", "Check a file", **context)


def _checked(raw: bytes, name: str) -> dict[str, Any]:
    checked = files.check_content(raw, name)
    report, reading = checked.report, checked.reading
    titles = {each.finding: each.step.title for each in checked.verdicts if each.step}
    listed = [*sorted(report.findings, key=lambda each: each.severity), *checked.accepted]
    return {
        "checked": checked,
        "findings": [
            (each, title_of(each), titles.get(each, each.step)) for each in listed[:MOST_LISTED]
        ],
        "more": max(len(listed) - MOST_LISTED, 0),
        "warnings": len(report.findings) - len(report.errors),
        "accepting": reading and command.how_to_accept(reading.tool),
        "graph": mark_safe(
            diagram.draw(reading, checked.verdicts) if reading else _own_graph(checked, raw)
        ),
        "viewer": f"check:{hashlib.sha256(raw).hexdigest()}",
    }


def _own_graph(checked: files.FileReport, raw: bytes) -> str:
    if any(each.code == "unreadable" for each in checked.report.findings) or is_xml(raw):
        return ""
    sheet = Sheet(decode_text(raw, checked.file), Site())
    # As on the command line, the names that this site lacks are no fault of the file's.
    own = set(checked.report.findings)
    marks = {
        node: marks_for(filter(own.__contains__, sheet.findings_at(place)))
        for node, place in sheet.places.items()
    }
    return render(Drawing(sheet).diagram, None, Overlay(marks=marks)) if sheet.places else ""

"""Answers the page's script with the value of each expression that is being typed."""

import time
from datetime import datetime
from itertools import islice
from typing import Any

from django.http import HttpResponse, JsonResponse
from django.utils import timezone

from orchestration.core.errors import Invalid, Refused
from orchestration.core.util import exact_json
from orchestration.core.util.values import parse_json
from orchestration.core.util.words import shorten
from workflows import runs
from workflows.builder import samples, suggesting
from workflows.builder.admin.bench import Bench
from workflows.builder.forms import values
from workflows.engine.starting import require_input
from workflows.language.expressions import preview

LONGEST_SHOWN = 400
MOST_SECONDS = 3  # after these, the fields that are left get no answer


def values_of(bench: Bench) -> HttpResponse:
    """It is posted `expression` and `template` fields, and answers each in its order."""
    posted, now = bench.request.POST, timezone.now().replace(microsecond=0)
    try:
        data = _sample(bench, now)
    except Refused as refusal:
        return JsonResponse({"problem": refusal.detail})
    deadline = time.monotonic() + MOST_SECONDS
    answers = {
        kind: [
            _shown(attempt(text, data, now))
            for text in posted.getlist(kind)
            if time.monotonic() < deadline
        ]
        for kind, attempt in (("expression", _try_expression), ("template", preview.try_template))
    }
    paths = list(islice(suggesting.paths_in_data(data), suggesting.MOST))
    return JsonResponse({**answers, "paths": paths})


def _sample(bench: Bench, now: datetime) -> dict[str, Any]:
    """The page's own query says which step it shows, or where a new one goes."""
    sheet, query = bench.sheet(), bench.request.GET
    place = sheet.places.get(query.get("at") or query.get("before") or query.get("after", ""))
    first = (body for body in sheet.outline.body.inwards() if body.scope == query.get("first"))
    body = place.body if place else next(first, sheet.outline.body)
    step = place.step if place and "after" not in query else None
    if run_id := bench.number("run"):
        data = samples.of_run(runs.read_run(run_id, bench.actor), body)
    else:
        given = parse_json(bench.request.POST.get("sample", "").strip() or "{}", "The sample")
        data = samples.of_input(require_input(given), sheet, body, step, now)
    if step and step.id in data["steps"]:
        data["result"] = data["steps"][step.id]
    return data


def _try_expression(text: str, data: dict[str, Any], now: datetime) -> preview.Answer:
    try:
        return preview.try_expression(values.read_expression(text.strip()), data, now)
    except Invalid as refusal:
        return {"error": refusal.detail}


def _shown(answer: preview.Answer) -> dict[str, str]:
    ((kind, said),) = answer.items()
    return {
        "kind": kind,
        "text": shorten(exact_json.dumps(said) if kind == "value" else said, LONGEST_SHOWN),
    }

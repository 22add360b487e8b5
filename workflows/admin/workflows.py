import json
import re
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.safestring import mark_safe

from orchestration.core.actors import Actor
from orchestration.core.admin.base import (
    Dialog,
    Form,
    Pages,
    ReadOnlyAdmin,
    allowed,
    long_text,
    posted,
)
from orchestration.core.admin.pauses import pause_or_resume
from orchestration.core.values import MEGABYTE, is_id, parse_json
from workflows import publishing, runs
from workflows.graph import draw
from workflows.language.paths import apply_patch
from workflows.models import Run, Workflow


class PublishForm(Form):
    source = long_text(
        "Workflow, in YAML or JSON", required=True, rows=22, max_length=MEGABYTE, strip=False
    )
    source.widget.attrs |= {"class": "ops-code", "spellcheck": "false", "wrap": "off"}


class StartForm(Form):
    input = long_text(
        "Input",
        rows=6,
        max_length=MEGABYTE,
        help_text="JSON. These are the fields that the workflow reads.",
    )
    input.widget.attrs |= {"class": "ops-code", "spellcheck": "false"}


def _publish_dialog(request: HttpRequest, label: str, source: str = "") -> Dialog:
    def publish(given: dict[str, Any], actor: Actor) -> HttpResponse:
        # Browsers send CRLF, which would make unchanged text look new.
        published = publishing.publish(source=given["source"].replace("\r\n", "\n"), actor=actor)
        messages.success(request, published.sentence())
        return redirect(published.version.workflow)

    return Dialog(
        label=label,
        confirm="Publish",
        text="It is checked first. Runs that have started stay on their own version.",
        url=reverse("admin:workflows_workflow_publish"),
        permission="workflows.publish_workflow",
        form=PublishForm(posted(request), initial={"source": source}),
        tone="plain" if source else "primary",
        perform=publish,
    )


def _blank_input(workflow: Workflow) -> str:
    assert workflow.current is not None
    paths = sorted(set(re.findall(r"\binput(?:\.[^\W\d]\w*)+", workflow.current.source)))
    leaves = [path for path in paths if not any(other.startswith(f"{path}.") for other in paths)]
    return json.dumps(apply_patch({"input": {}}, dict.fromkeys(leaves, ""))["input"], indent=2)


def _start_dialog(workflow: Workflow, data: QueryDict | None = None) -> Dialog:
    def start(given: dict[str, Any], actor: Actor) -> HttpResponse:
        given_input = parse_json(given["input"] or "{}", "input")
        return redirect(runs.start_run(workflow=workflow.name, input=given_input, actor=actor))

    return Dialog(
        label="Start a run",
        text=f"Runs {workflow.current} for real, with your permissions.",
        url=reverse("admin:workflows_workflow_start", args=[workflow.pk]),
        permission="workflows.start_run",
        form=StartForm(data, initial={"input": _blank_input(workflow)}),
        tone="primary",
        perform=start,
    )


@admin.register(Workflow)
class WorkflowsAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.workflows, "changelist"),
            self.route("publish/", self.publish, "publish"),
            self.route("<id:workflow_id>/", self.workflow, "change"),
            self.route("<id:workflow_id>/start/", self.start, "start"),
        ]

    def workflows(self, request: HttpRequest) -> HttpResponse:
        unfinished = Run.objects.filter(status__in=["running", "waiting", "blocked"])
        counts: dict[int, list[tuple[str, int]]] = {}
        for workflow_id, status, count in (
            unfinished.values_list("version__workflow", "status")
            .annotate(Count("pk"))
            .order_by("status")
        ):
            counts.setdefault(workflow_id, []).append((status, count))
        every = Workflow.objects.select_related("current__owner").defer("current__source")
        return self.page(
            request,
            "workflows/workflows.html",
            "Workflows",
            rows=[(workflow, counts.get(workflow.pk, [])) for workflow in every],
            dialogs=allowed(request, _publish_dialog(request, "Publish a workflow")),
        )

    def workflow(self, request: HttpRequest, workflow_id: int) -> HttpResponse:
        workflow = get_object_or_404(Workflow, pk=workflow_id)
        number = request.GET.get("version", "")
        version = publishing.find_version(workflow.name, int(number) if is_id(number) else None)
        dialogs = [
            _start_dialog(workflow),
            _publish_dialog(request, "Edit and publish", version.source),
            pause_or_resume(f"workflow:{workflow}"),
        ]
        return self.page(
            request,
            "workflows/workflow.html",
            f"Workflow {workflow}",
            workflow=workflow,
            version=version,
            report=publishing.check_here(version.source),
            graph=mark_safe(draw(version.definition)),
            versions=workflow.versions.select_related("published_by")
            .defer("source")
            .order_by("-number")[:50],
            dialogs=allowed(request, *dialogs),
        )

    def publish(self, request: HttpRequest) -> HttpResponse:
        back = reverse("admin:workflows_workflow_changelist")
        return self.confirm(request, _publish_dialog(request, "Publish a workflow"), back)

    def start(self, request: HttpRequest, workflow_id: int) -> HttpResponse:
        workflow = get_object_or_404(Workflow, pk=workflow_id)
        return self.confirm(
            request, _start_dialog(workflow, posted(request)), workflow.get_absolute_url()
        )

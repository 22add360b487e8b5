"""The console's pages for runs: the list, and one run with its graph and history."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Count, F, Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import URLPattern, reverse
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from orchestration.core.actors import Actor
from orchestration.core.admin import incident_dialogs
from orchestration.core.admin.base import Dialog, Pages, ReadOnlyAdmin, ReasonForm, allowed, posted
from orchestration.core.files import store
from orchestration.core.inbox import incidents
from orchestration.core.subjects import Disposition
from orchestration.core.templatetags.console import badge, relative
from orchestration.core.util.values import is_id
from orchestration.core.util.words import shorten
from workflows import explanation, runs
from workflows.admin.occupancy import AtStepFilter
from workflows.engine.runtime import run_files
from workflows.graph import draw
from workflows.models import STANDING, HistoryEntry, Run, Strand, StrandState, Version

TIMELINE_PAGE = 200
MOST_LISTED = 20
MOST_FILES = 50


def _cancel_dialog(run: Run, data: QueryDict | None = None) -> Dialog:
    def cancel(given: dict[str, Any], actor: Actor) -> str:
        return runs.cancellation_sentence(runs.cancel_run(run_id=run.pk, actor=actor, **given))

    return Dialog(
        label="Cancel the run",
        text="It sends nothing new, and ends for good. What was already sent stays sent.",
        url=reverse("admin:workflows_run_cancel", args=[run.pk]),
        permission="workflows.cancel_run",
        form=ReasonForm(data),
        tone="danger",
        perform=cancel,
    )


def _history(run: Run, strand: Strand | None) -> QuerySet[HistoryEntry]:
    entries = run.history.filter(strand=strand) if strand else run.history.all()
    return entries.annotate(strand_name=F("strand__name"))


def _family(run: Run, state: str) -> dict[str, Any]:
    """Its strands, those that need attention first, and its child runs."""
    if not run.forked:
        return {}
    strands = run.strands.exclude(parent=None).exclude(state=StrandState.SPARE)
    strands = strands.exclude(fan__in=["", STANDING])
    counts = list(strands.values_list("state").annotate(Count("pk")).order_by("state"))
    chosen = strands.filter(state=state) if state in StrandState.values else strands
    urgent = Q(state__in=[StrandState.BLOCKED, StrandState.FAILED])
    ordered = chosen.alias(urgent=urgent).order_by("-urgent", "-active", "pk")
    children = (
        runs.listed().filter(parent__run=run).order_by(F("finished_at").desc(nulls_first=True))
    )
    return {
        "strand_counts": counts,
        "strands": ordered.only("name", "state", "step", "last_error", "run")[:MOST_LISTED],
        "more_strands": max(chosen.count() - MOST_LISTED, 0),
        "children": children[:MOST_LISTED],
    }


class DefaultedFilter(admin.SimpleListFilter):
    title, parameter_name = "defaults", "defaulted"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "Used a default")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        return queryset.exclude(defaulted=[]) if self.value() else queryset


@admin.register(Run)
class RunsAdmin(Pages, ReadOnlyAdmin):
    list_display = ["name", "workflow", "label", "state", "step", "trouble", "started"]
    list_filter = [
        "status",
        "retrying",
        DefaultedFilter,
        "version__workflow",
        "started_at",
        AtStepFilter,
    ]
    list_per_page = 50
    search_fields = ["id"]
    search_help_text = "A run, a workflow or an input"
    ordering = ["-id"]

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist"),
            self.route("<id:run_id>/", self.run, "change"),
            self.route("<id:run_id>/cancel/", self.cancel, "cancel"),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return runs.listed()

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Run], search_term: str
    ) -> tuple[QuerySet[Run], bool]:
        term = search_term.lower().removeprefix("run ").strip()
        # The versions are found first: with a join in the condition, no index would serve.
        named = Version.objects.filter(workflow__name__icontains=term, workflow__unlisted=False)
        match = Q(label__icontains=term) | Q(
            version__in=list(named.values_list("pk", flat=True)) if term else []
        )
        if is_id(term):
            match |= Q(pk=term)
        return queryset.filter(match) if term else queryset, False

    @admin.display(description="run", ordering="id")
    def name(self, run: Run) -> str:
        return str(run)

    def workflow(self, run: Run) -> str:
        return str(run.version)

    @admin.display(description="status", ordering="status")
    def state(self, run: Run) -> str:
        return badge("retrying" if run.retrying else run.status)

    @admin.display(description="last error")
    def trouble(self, run: Run) -> str:
        if not run.last_error:
            return ""
        return format_html("Attempt {}: {}", run.attempts, shorten(run.last_error, 90))

    @admin.display(ordering="started_at")
    def started(self, run: Run) -> str:
        return relative(run.started_at)

    def run(self, request: HttpRequest, run_id: int) -> HttpResponse:
        run = runs.read_run(run_id, Actor.of(request))
        why = explanation.explain(run)
        incident = incidents.all_open().filter(pk=why.incident or 0).first()
        wanted = request.GET.get("strand", "")
        strand = run.strands.filter(pk=wanted).first() if is_id(wanted) else None
        dialogs = incident_dialogs.resolutions(incident) if incident else []
        cancel = _cancel_dialog(run)
        if not run.is_finished and cancel.label not in [dialog.label for dialog in dialogs]:
            dialogs.append(cancel)
        timeline = Paginator(_history(run, strand), TIMELINE_PAGE)
        return self.page(
            request,
            "workflows/run.html",
            str(run),
            run=run,
            why=why,
            incident=incident,
            dialogs=allowed(request, *dialogs),
            strand=strand or run.trunk,
            files=store.used_by(run_files.user_of(run)).order_by("-created_at")[: MOST_FILES + 1],
            is_settled=run.is_finished and why.disposition == Disposition.FINISHED,
            **_family(run, request.GET.get("state", "")),
            graph=mark_safe(draw(run.version.definition, explanation.trace(run))),
            page=timeline.get_page(request.GET.get("page", timeline.num_pages)),
        )

    def cancel(self, request: HttpRequest, run_id: int) -> HttpResponse:
        run = runs.read_run(run_id, Actor.of(request))
        return self.confirm(request, _cancel_dialog(run, posted(request)), run.get_absolute_url())

"""The console's pages for bulk operations: a preview to confirm, and then its progress."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import URLPattern, reverse

from orchestration.core import subjects
from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, Pages, ReadOnlyAdmin, allowed, posted
from orchestration.core.models import Operation
from orchestration.core.operations import services
from orchestration.core.operations.kinds import KINDS
from orchestration.core.templatetags.console import badge, relative
from orchestration.core.util.words import counted

PAGE = 50


def _dialogs(operation: Operation, data: QueryDict | None = None) -> list[Dialog]:
    kind = KINDS[operation.kind]

    def offer(action: str, label: str, text: str, tone: str) -> list[Dialog]:
        def perform(given: dict[str, Any], actor: Actor) -> HttpResponse:
            return redirect(getattr(services, action)(operation_id=operation.pk, actor=actor))

        url = reverse("admin:core_operation_act", args=[operation.pk, action])
        shown: dict[str, Any] = {
            "label": label,
            "about": operation.title,
            "text": text,
            "tone": tone,
        }
        return [
            Dialog(**shown, url=url, permission=kind.permission, form=Form(data), perform=perform)
        ]

    if operation.status == Operation.Status.RUNNING:
        return offer("stop", "Stop", "What is done stays done. It can be resumed.", "danger")
    if operation.status == Operation.Status.STOPPED:
        return offer("resume", "Resume", f"It goes on with the {operation.left:,} left.", "primary")
    if operation.dry_run and operation.done and not hasattr(operation, "confirmation"):
        text = "It acts on exactly those that are listed as possible, and checks each again."
        return offer("confirm", f"Do it for {counted(operation.done, kind.noun)}", text, "primary")
    return []


@admin.register(Operation)
class OperationsAdmin(Pages, ReadOnlyAdmin):
    purpose = "Actions on many runs at once. Start one with Repair, on the list of runs."
    list_display = ["title", "state", "progress", "started_by", "started"]
    list_select_related = ["started_by"]
    ordering = ["-id"]

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist"),
            self.route("<id:operation_id>/", self.operation, "change"),
            self.route("<id:operation_id>/<slug:action>/", self.act, "act"),
        ]

    @admin.display(description="status")
    def state(self, operation: Operation) -> str:
        return badge("draft", "Preview") if operation.dry_run else badge(operation.status)

    def progress(self, operation: Operation) -> str:
        return services.sentence(operation)

    def started(self, operation: Operation) -> str:
        return relative(operation.started_at)

    def operation(self, request: HttpRequest, operation_id: int) -> HttpResponse:
        operation = services.find(operation_id)
        kind, counts = KINDS[operation.kind], {"refused": operation.refused, "done": operation.done}
        outcome = request.GET.get("outcome", "")
        if outcome not in counts:
            outcome = "refused" if operation.refused else "done"
        items = operation.items.filter(outcome=outcome).defer("input").order_by("pk")
        page = Paginator(items, PAGE).get_page(request.GET.get("page"))
        return self.page(
            request,
            "console/operation.html",
            "Preview" if operation.dry_run else str(operation),
            operation=operation,
            sentence=services.sentence(operation),
            why=subjects.kind_named("operation").why(str(operation.pk)),
            noun=kind.noun,
            dialogs=allowed(request, *_dialogs(operation)),
            outcome=outcome,
            counts=counts.items(),
            page=page,
            rows=[(item, kind.url_of and kind.url_of(item.target)) for item in page],
        )

    def act(self, request: HttpRequest, operation_id: int, action: str) -> HttpResponse:
        operation = services.find(operation_id)
        offered = _dialogs(operation, posted(request))
        return self.choose(request, offered, operation.get_absolute_url())

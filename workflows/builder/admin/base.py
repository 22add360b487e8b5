"""What the builder's pages share: the draft as its author saw it, and saving onto it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Pages
from orchestration.core.errors import Invalid
from orchestration.core.people import visibility
from orchestration.core.util.values import is_id
from workflows import selectors, services
from workflows.builder import diff, suggestions
from workflows.builder import services as builder_services
from workflows.builder.admin import graph
from workflows.builder.diff import merge
from workflows.builder.sheet import Sheet
from workflows.language.form_fields import Typing
from workflows.models import Version

TABS = {
    "change": "Steps",
    "settings": "Settings",
    "simulate": "Simulate",
    "compare": "Compare",
    "yaml": "YAML",
    "revisions": "History",
}


class Bench:
    def __init__(self, pages: Pages, request: HttpRequest, draft_id: int) -> None:
        self.pages, self.request, self.actor = pages, request, Actor.of(request)
        self.draft = builder_services.find_draft(draft_id)
        self.is_posted = request.method == "POST"
        # A post that does not say what it saw is taken to have seen nothing, and so conflicts.
        self.seen = self.number("seen") if self.is_posted else self.draft.number
        self.base = builder_services.revision_seen(self.draft, self.seen).source
        self.site = services.site_here(self.draft.renamed_from, self.actor)
        self.typing = Typing(request.POST)
        self.trouble: dict[str, Any] = {}

    def number(self, name: str) -> int:
        given = self.request.POST.get(name, "")
        return int(given) if is_id(given) else 0

    def sheet(self) -> Sheet:
        """A copy each time, since forms change it."""
        return self._sheet.copy()

    @cached_property
    def _sheet(self) -> Sheet:
        return Sheet(self.base, self.site)

    def published(self) -> Version | None:
        seen = visibility.visible(selectors.listed(), self.actor)
        named = seen.filter(name=self.draft.name).select_related("current").first()
        workflow = named or self.draft.renamed_from
        return workflow.current if workflow else None

    def save(self, make: Callable[[], str], summary: str) -> bool:
        """False leaves the reason for the page to show, beside what was typed."""
        try:
            source, seen = make(), self.seen
            if self.number("joins") == self.draft.number:
                source, seen = (
                    merge(self.base, source, self.draft.newest.source).source,
                    self.draft.number,
                )
            builder_services.save(
                self.draft.pk, seen=seen, source=source, summary=summary, actor=self.actor
            )
        except builder_services.Conflict:
            self.draft = builder_services.find_draft(self.draft.pk)
            theirs = self.draft.newest.source
            self.trouble = {
                "conflict": builder_services.Conflict(self.draft.newest).detail,
                "their_lines": diff.changed_lines(self.base, theirs),
                "clashes": merge(self.base, make(), theirs).clashes,
            }
        except Invalid as refusal:
            self.trouble = {"refusal": refusal.detail}
        return not self.trouble

    def save_and_return(self, make: Callable[[], str], summary: str) -> HttpResponse:
        """For a button, which leaves no typing to keep."""
        if self.is_posted and not self.save(make, summary):
            messages.error(self.request, self.trouble.get("conflict") or self.trouble["refusal"])
        return redirect(self.draft)

    def page(
        self,
        template: str,
        tab: str = "change",
        draw: Callable[[], str] | None = None,
        **context: Any,
    ) -> HttpResponse:
        sheet, draft = self.sheet(), self.draft
        # The page's script takes only the form from its redraws, and a large graph is slow.
        if "X-Form-Only" in self.request.headers:
            context["graph"] = ""
        else:
            context["graph"] = (
                draw() if draw else graph.for_editing(draft, sheet, context.get("node"))
            )
        response = self.pages.page(
            self.request,
            f"builder/{template}.html",
            f"Draft of {draft}",
            **self.trouble,
            **context,
            draft=draft,
            seen=self.seen,
            sheet=sheet,
            published=self.published(),
            tabs=[(label, draft.url(name), name == tab) for name, label in TABS.items()],
            paths=suggestions.paths(sheet),
            viewer=draft.get_absolute_url(),
        )
        response.status_code = 409 if "conflict" in self.trouble else 200
        return response

from collections.abc import Callable
from functools import partial

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from orchestration.core.admin.base import Pages, ReadOnlyAdmin
from workflows.builder.admin import editing, finishing, opening, preview, reviewing
from workflows.builder.admin.bench import Bench
from workflows.builder.models import Draft

_PAGES: dict[str, Callable[[Bench], HttpResponse]] = {
    "step": editing.step,
    "insert": editing.insert,
    "remove": editing.remove,
    "fix": editing.fix,
    "settings": editing.settings,
    "yaml": editing.yaml,
    "preview": preview.values_of,
    "simulate": reviewing.simulate,
    "compare": reviewing.compare,
    "revisions": reviewing.revisions,
    "download": reviewing.download,
    "undo": finishing.undo,
    "restore": finishing.restore,
    "publish": finishing.publish,
    "discard": finishing.discard,
}


@admin.register(Draft)
class DraftsAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", partial(opening.new_workflow, self), "changelist"),
            self.route("edit/<id:version_id>/", partial(opening.edit_version, self), "edit"),
            self.route("<id:draft_id>/", partial(self.at_bench, reviewing.overview), "change"),
            *(
                self.route(f"<id:draft_id>/{name}/", partial(self.at_bench, view), name)
                for name, view in _PAGES.items()
            ),
        ]

    def at_bench(
        self, view: Callable[[Bench], HttpResponse], request: HttpRequest, draft_id: int
    ) -> HttpResponse:
        return view(Bench(self, request, draft_id))

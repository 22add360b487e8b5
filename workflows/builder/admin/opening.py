"""The pages that begin a draft: from nothing, an example, a file or a published version."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Form, Pages
from orchestration.core.errors import Invalid
from orchestration.core.models import Team
from workflows import publishing
from workflows.builder import drafts, starting
from workflows.checker.files import read_own
from workflows.language.document import MAX_SOURCE_BYTES
from workflows.models import Version


class BlankForm(Form):
    name = forms.CharField(max_length=100, help_text="Such as ticket-triage.")
    owner = forms.ModelChoiceField(
        Team.objects.order_by("slug"),
        to_field_name="slug",
        empty_label="Choose…",
        help_text="The team that is asked when a run needs a person.",
    )

    def clean_name(self) -> str:
        try:
            name = starting.usable_name(self.cleaned_data["name"])
        except Invalid as refusal:
            raise forms.ValidationError(refusal.detail) from refusal
        if name in publishing.names():
            raise forms.ValidationError(f"{name} is published already. Edit it from its own page.")
        if former := publishing.refuse_former_name(name):
            raise forms.ValidationError(former.detail)
        return name


def new_workflow(pages: Pages, request: HttpRequest) -> HttpResponse:
    how, actor, refusal = request.POST.get("from"), Actor.of(request), ""
    blank = BlankForm(request.POST if how == "blank" else None)
    try:
        if start := _start(request, blank):
            return redirect(drafts.start_draft(source=start[0], summary=start[1], actor=actor))
    except Invalid as error:
        refusal = error.detail
    return pages.page(
        request,
        "builder/new.html",
        "New workflow",
        blank=blank,
        examples=starting.examples().values(),
        refusal=refusal,
    )


def _start(request: HttpRequest, blank: BlankForm) -> tuple[str, str] | None:
    if blank.is_valid():
        return starting.blank(
            blank.cleaned_data["name"], blank.cleaned_data["owner"].slug
        ), "Started from a blank page"
    if example := starting.examples().get(request.POST.get("example", "")):
        return example.source, f"Started from the example {example.name}"
    if request.POST.get("from") != "file":
        return None
    upload = request.FILES.get("file")
    if upload is None:
        raise Invalid("no_file", "Choose a file first.")
    return read_own(upload.read(MAX_SOURCE_BYTES + 1), str(upload.name)), f"Uploaded {upload.name}"


def edit_version(pages: Pages, request: HttpRequest, version_id: int) -> HttpResponse:
    version = get_object_or_404(Version, pk=version_id, workflow__unlisted=False)
    if request.method != "POST":
        return redirect(version.workflow)
    return redirect(drafts.edit_workflow(version=version, actor=Actor.of(request)))

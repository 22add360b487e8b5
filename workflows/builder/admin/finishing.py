"""The pages that act on a draft as a whole."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, posted
from orchestration.core.errors import Forbidden, Refused
from workflows.admin.workflows import show_publication
from workflows.builder import comparing, drafts
from workflows.builder.admin.bench import Bench
from workflows.builder.admin.listing import listed
from workflows.builder.choices import choices
from workflows.builder.sheet import Sheet
from workflows.triggers import duplicates


class SeenForm(Form):
    seen = forms.IntegerField(widget=forms.HiddenInput)


def undo(bench: Bench) -> HttpResponse:
    try:
        if bench.is_posted:
            undone = bench.draft.newest.summary.replace("`", "")
            drafts.undo(bench.draft.pk, seen=bench.seen, actor=bench.actor)
            messages.success(bench.request, f"Undone: {undone}")
    except Forbidden:
        raise
    except Refused as refusal:
        messages.error(bench.request, refusal.detail)
    return redirect(bench.draft)


def restore(bench: Bench) -> HttpResponse:
    revision = drafts.revision_seen(bench.draft, bench.number("revision"))
    return bench.save_and_return(
        lambda: revision.source, f"Went back to revision {revision.number}"
    )


def publish(bench: Bench) -> HttpResponse:
    draft, current, sheet = bench.draft, bench.published(), bench.sheet()
    offered, intent = choices(draft, sheet), bench.request.POST.get("intent", "")
    chosen = next((each for each in offered if each.intent == intent), None)
    # It replaces unasked only the version that it began from.
    is_own = chosen and chosen.replaces == draft.base
    replaces = bench.number("replaces") or (draft.base.number if is_own and draft.base else 0)
    refusal = ""
    if bench.is_posted:
        try:
            published = drafts.publish(
                draft.pk, seen=bench.seen, replaces=replaces, actor=bench.actor, intent=intent
            )
        except Forbidden:
            raise
        except drafts.Conflict as conflict:
            messages.error(bench.request, f"{conflict.news} Nothing was published.")
            return redirect(draft.url("publish"))
        except Refused as error:
            refusal = chosen.obstacle if chosen and chosen.obstacle else error.detail
        else:
            return show_publication(bench.request, published)
    wanted = None if draft.renamed_from else sheet.report.workflow
    return bench.page(
        "publish",
        "",
        refusal=refusal,
        findings=listed(draft, sheet, sheet.report.findings),
        changes=list(comparing.changes(Sheet(current.source, bench.site), sheet))
        if current
        else [],
        choices=offered,
        duplicates=list(duplicates.findings(wanted)) if wanted else [],
    )


def discard(bench: Bench) -> HttpResponse:
    def perform(given: dict[str, Any], actor: Actor) -> HttpResponse:
        drafts.discard(bench.draft.pk, seen=given["seen"], actor=actor)
        messages.success(bench.request, f"Discarded the draft of {bench.draft}.")
        return redirect(reverse("admin:workflows_workflow_changelist"))

    dialog = Dialog(
        label="Discard the draft",
        text="It is discarded for all of its editors. What is published stays as it is.",
        about=str(bench.draft),
        url=bench.draft.url("discard"),
        permission=drafts.EDIT,
        form=SeenForm(posted(bench.request), initial={"seen": bench.draft.number}),
        tone="danger",
        perform=perform,
    )
    return bench.pages.confirm(bench.request, dialog, bench.draft.get_absolute_url())

"""The console's dialogs that move, restart and cancel runs. Each leads to a preview."""

import re
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from orchestration.core.actors import Actor
from orchestration.core.admin.base import Dialog, Form, long_text
from orchestration.core.errors import Invalid
from orchestration.core.files.access import OpenFile
from orchestration.core.util.values import parse_json
from orchestration.core.util.words import counted
from workflows.models import Run, Workflow
from workflows.repair import operations
from workflows.repair.moves import PERMISSION

_ACTIONS = {
    "retry": "Move to another version, and retry what has stopped",
    "migrate": "Move to another version",
    "restart": "Restart from the top, with no write repeated",
    "cancel": "Cancel",
}


class RepairForm(Form):
    folded = ("version", "map", "patch")
    folded_label = "Another version, renamed steps or a change to the input"

    action = forms.ChoiceField(label="What to do", choices=_ACTIONS.items())
    note = long_text("Reason")
    version = forms.IntegerField(
        required=False, min_value=1, max_value=10**9, help_text="Empty for the current one."
    )
    map = long_text(
        "Renamed steps", max_length=20_000, help_text="One on each line, like `packed = boxed`."
    )
    patch = long_text(
        "Change to the input", help_text='For a restart, like `{"input.email": "a@example.com"}`.'
    )

    def clean_map(self) -> dict[str, str]:
        pairs = [
            re.split("=|->|→", each)
            for each in self.cleaned_data["map"].splitlines()
            if each.strip()
        ]
        if any(len(each) != 2 for each in pairs):
            raise forms.ValidationError("Write each line like old = new.")
        return {old.strip(): new.strip() for old, new in pairs}

    def clean_patch(self) -> dict[str, Any]:
        try:
            patch = parse_json(self.cleaned_data["patch"] or "{}", "It")
        except Invalid as refusal:
            raise forms.ValidationError(refusal.detail) from None
        if not isinstance(patch, dict) or (patch and self.cleaned_data.get("action") != "restart"):
            raise forms.ValidationError(
                "Only a restart takes this, as an object of paths and values."
            )
        return patch


def repair_dialog(chosen: QuerySet[Run] | Run, url: str, data: QueryDict | None = None) -> Dialog:
    def preview(given: dict[str, Any], actor: Actor) -> HttpResponse:
        action, some = given["action"], [chosen.pk] if isinstance(chosen, Run) else chosen
        usual = {"actor": actor, "dry_run": True}
        target = {"version": given["version"], "map": given["map"], **usual}
        if action == "cancel":
            return redirect(
                operations.cancel_many(some, actor=actor, dry_run=True, reason=given["note"])
            )
        if action == "restart":
            return redirect(
                operations.restart_many(some, patch=given["patch"], note=given["note"], **target)
            )
        return redirect(
            operations.migrate_many(some, retry=action == "retry", note=given["note"], **target)
        )

    if isinstance(chosen, Run):
        about, is_over = f"{chosen}, of {chosen.version}", chosen.is_finished
    else:
        total, going = chosen.count(), chosen.filter(finished_at=None).count()
        about, is_over = f"{counted(total, 'run')}, of which {going:,} unfinished", not going
    return Dialog(
        label="Repair",
        confirm="Show the preview",
        about=about,
        text="Unfinished runs can move to a mended version, and failed ones can start again. "
        "Nothing changes until you have seen a preview and confirmed it.",
        url=url,
        permission=PERMISSION,
        form=RepairForm(data, initial={"action": "restart" if is_over else "retry"}),
        perform=preview,
    )


class RowsForm(Form):
    file = forms.FileField(
        help_text="CSV, XLSX or JSON lines, with a column for each field of the input."
    )
    again = forms.BooleanField(
        label="Start them even if these rows were started before", required=False
    )


def start_each_dialog(
    workflow: Workflow, data: QueryDict | None = None, files: Any = None
) -> Dialog:
    def preview(given: dict[str, Any], actor: Actor) -> HttpResponse:
        upload = given["file"]
        file = OpenFile(upload.name, "", upload.size, upload.file)
        operation, is_new = operations.start_each(
            workflow=workflow.name, file=file, again=given["again"], dry_run=True, actor=actor
        )
        if not is_new:
            raise Invalid(
                "already_started", f"These rows were started by {str(operation).lower()}."
            )
        return redirect(operation)

    return Dialog(
        label="Start from a file",
        confirm="Check the rows",
        text="Each row starts one run. None starts until all have passed and you have confirmed.",
        url=reverse("admin:workflows_workflow_start_each", args=[workflow.pk]),
        permission=PERMISSION,
        form=RowsForm(data, files=files or None),
        perform=preview,
    )

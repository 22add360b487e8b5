"""Checks workflow files against this installation, and publishes them as immutable versions."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from django.db import IntegrityError, transaction

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.errors import Forbidden, Invalid, Refused
from orchestration.core.models import Connection, Hold, LanguageModel, Subject, Team
from orchestration.core.outbound.openapi.services import as_stored, operations_of
from orchestration.core.people import audit, teams, visibility
from orchestration.core.util import exact_json
from orchestration.core.util.words import counted
from workflows.checker import Report, Site, check
from workflows.language import definition
from workflows.language.steps.call import Call
from workflows.models import FormerName, Variable, Version, Workflow
from workflows.selectors import (
    current_name,
    current_versions,
    listed,
    name_query,
    on_older_versions,
    read_version,
)
from workflows.triggers import services


class Unsound(Invalid):
    def __init__(self, report: Report) -> None:
        count = len(report.errors)
        super().__init__(
            "unsound_workflow",
            f"The workflow was not published: it has {counted(count, 'error')}.",
            findings=[finding.as_json() for finding in report.findings],
        )
        self.report = report


@dataclass(frozen=True)
class Publication:
    version: Version
    report: Report
    changed: bool
    renamed_from: str = ""
    is_copy: bool = False
    older_runs: int = 0  # unfinished ones, on other versions

    def older_sentence(self) -> str:
        return f"Unfinished on older versions: {counted(self.older_runs, 'run')}."

    def sentence(self) -> str:
        if self.renamed_from:
            old, new = self.renamed_from, self.version.workflow
            return f"Renamed {old} to {new}, and published {self.version}."
        published = self.report.workflow
        if self.is_copy and self.changed and published and (published.crons or published.polls):
            return f"Published {self.version}. Its new schedules are off until you switch them on."
        return f"Published {self.version}." if self.changed else f"{self.version} is unchanged."


def site_here(renamed: Workflow | None = None, actor: Actor = ENGINE) -> Site:
    """The names that the actor can see here. A renamed workflow takes its webhooks along."""
    seen = partial(visibility.visible, actor=actor)
    webhooks = services.webhooks().exclude(workflow=renamed) if renamed else services.webhooks()
    connections = seen(Connection.objects.only("name", "url", "ledger_table"))
    saved = {each.name: each for each in connections}
    return Site(
        teams=list(Team.objects.values_list("slug", flat=True)),
        connections=list(saved),
        settings=saved,
        apis=cache(lambda name: operations_of(name) if name in saved else None),
        has_model=LanguageModel.objects.exists(),
        workflows=list(seen(name_query().filter(is_archived=False))),
        variables=list(Variable.objects.values_list("name", flat=True)),
        webhooks=dict.fromkeys(webhooks.values_list("name", flat=True), "")
        | dict(seen(webhooks.values_list("name", "workflow__name"))),
        former_names=dict(seen(FormerName.objects.values_list("name", "workflow__name"))),
    )


def check_here(
    source: str, renamed: Workflow | None = None, *, is_copy: bool = False, actor: Actor = ENGINE
) -> Report:
    report = check(source, site_here(renamed, actor))
    if report.workflow is None or is_copy:
        return report
    alike = services.findings(report.workflow, renamed, actor)
    return replace(report, findings=(*alike, *report.findings))


def publish(
    *,
    source: str,
    actor: Actor,
    rename_from: str = "",
    copy_of: str = "",
    dry_run: bool = False,
    if_changed: bool = False,
) -> Publication:
    """Publishing the current text again makes no new version.

    With `rename_from`, that workflow takes the file's name, and keeps its triggers and history.
    With `copy_of`, the file's new schedules start switched off. With `if_changed`, the current text
    does not even take over its triggers.
    """
    actor.require("workflows.publish_workflow")
    if rename_from and copy_of:
        raise Invalid("rename_or_copy", "A publication is a rename or a copy, and not both.")
    earlier = rename_from or copy_of
    origin = read_version(earlier, actor).workflow if earlier else None
    renamed = origin if rename_from else None
    report = check_here(source, renamed, is_copy=bool(copy_of), actor=actor)
    if report.workflow is None:
        raise Unsound(report)
    name = report.workflow.name
    if not visibility.sees(actor, owner := teams.find_team(report.workflow.owner)):
        raise Forbidden("not_a_member", f"Only members of {owner} may publish its workflows.")
    if copy_of and origin and origin.name == name:
        raise Invalid("same_name", f"A copy of {origin} needs another `name` in its file.")
    with transaction.atomic():
        locked = Workflow.objects.select_for_update(no_key=True)
        workflow = locked.get(pk=renamed.pk) if renamed else locked.get_or_create(name=name)[0]
        if any(visibility.hides(actor, model, name=name) for model in (Workflow, FormerName)):
            raise Forbidden("not_a_member", f"The name {name} is taken by a private team.")
        previous, old_name = workflow.current, "" if workflow.name == name else workflow.name
        if old_name:
            _rename(workflow, rename_from, name, actor)
        # Asked only now, since a rename that held the row may have just given this name up.
        if refusal := refuse_former_name(name):
            raise refusal
        # With the same text, someone else can take over the triggers of a publisher who has left.
        version = previous
        if version is None or version.digest != _digest(source, report.workflow):
            if workflow.is_archived:
                raise Refused(
                    "archived", f"{name} is archived. Bring it back before publishing it."
                )
            version = _add_version(workflow, source, report.workflow, actor)
            audit.record(
                "workflow.published",
                subject=Subject("workflow", name),
                actor=actor,
                before=previous,
                after=version,
                reason=f"A copy of {origin}." if copy_of else "",
            )
        if version != previous or not if_changed:
            services.bring_in_step(workflow, report.workflow, actor, is_copy=bool(copy_of))
        if owner.is_private and previous and previous.owner != owner:
            visibility.mark_incidents(owner)
        older = on_older_versions(version)
        transaction.set_rollback(dry_run)
    return Publication(version, report, version != previous, old_name, bool(copy_of), older)


def children_of(workflow: definition.Workflow) -> set[str]:
    """The names of the workflows that it calls."""
    calls = (step for _, step in workflow.every_step() if isinstance(step, Call))
    made = (each for step in calls for each in (step.request, *step.fallbacks))
    return {str(each.arguments.get("name")) for each in made if each.action == definition.CHILD_RUN}


@transaction.atomic
def archive(*, name: str, archived: bool, actor: Actor) -> Workflow:
    """Its triggers are switched off, and stay off when it is brought back."""
    actor.require("workflows.publish_workflow")
    workflow = listed().select_for_update(no_key=True).get(pk=read_version(name, actor).workflow_id)
    if workflow.is_archived == archived:
        return workflow
    others = current_versions().exclude(workflow=workflow) if archived else ()
    for version in others:
        if workflow.name in map(current_name, children_of(version.definition)):
            caller = version.workflow if visibility.sees(actor, version.owner) else "A private team"
            raise Refused("in_use", f"{caller} calls {workflow}. Change or archive that first.")
    for trigger in workflow.triggers.filter(enabled=True, retired=False) if archived else ():
        services.switch(trigger_id=trigger.pk, on=False, actor=actor, reason="Archived.")
    workflow.is_archived = archived
    workflow.save(update_fields=["is_archived"])
    event = "workflow.archived" if archived else "workflow.unarchived"
    audit.record(event, subject=Subject("workflow", workflow.name), actor=actor)
    return workflow


def archival_sentence(workflow: Workflow) -> str:
    if workflow.is_archived:
        return f"{workflow} is archived. It starts no new run, and those under way go on."
    return f"{workflow} is back. Any triggers are off until you switch them on."


def refuse_former_name(name: str) -> Refused | None:
    """An old file would otherwise bring the old name's schedules back beside the new one's."""
    former = FormerName.objects.filter(name=name).first()
    if former is None:
        return None
    return Refused(
        "renamed",
        f"{name} was renamed to {former.workflow}. Use that name to publish a new version of "
        "it, or choose another for a new workflow.",
    )


def refuse_rename(workflow: Workflow, name: str) -> Refused | None:
    if listed().filter(name=name).exists():
        return _name_taken(name)
    if Hold.objects.filter(scope=f"workflow:{workflow}").exists():
        detail = f"{workflow} is paused, and a pause goes by name. Resume it before renaming it."
        return Refused("paused", detail)
    return None if workflow.former_names.filter(name=name).exists() else refuse_former_name(name)


def _name_taken(name: str) -> Refused:
    return Refused("name_taken", f"A workflow called {name} exists already.")


def _rename(workflow: Workflow, old: str, new: str, actor: Actor) -> None:
    """The locked row itself changes, so that there are never two sets of triggers."""
    refusal = refuse_rename(workflow, new) if workflow.name == old else refuse_former_name(old)
    if refusal:
        raise refusal
    workflow.former_names.filter(name=new).delete()
    workflow.former_names.create(name=old)
    workflow.name = new
    try:
        workflow.save(update_fields=["name"])
    except IntegrityError as clash:
        raise _name_taken(new) from clash
    subject = Subject("workflow", new)
    audit.record("workflow.renamed", subject=subject, actor=actor, before=old, after=new)


def publish_unlisted(*, source: str, made_for: Subject, actor: Actor) -> Version:
    """For work whose lock the caller holds. Nothing else can start it."""
    report = check_here(source)
    if report.workflow is None:
        raise Unsound(report)
    name = f"{made_for.type}:{made_for.id}"
    workflow, _ = Workflow.objects.get_or_create(name=name, unlisted=True)
    return _add_version(workflow, source, report.workflow, actor)


def _operations(checked: definition.Workflow) -> dict[str, Any] | None:
    return {
        connection: {name: as_stored(each) for name, each in operations.items()}
        for connection, operations in checked.operations.items()
    } or None


def _digest(source: str, checked: definition.Workflow) -> str:
    """The same text makes a new version once its operations have changed."""
    operations = exact_json.fingerprint(_operations(checked)) if checked.operations else ""
    return hashlib.sha256((source + operations).encode()).hexdigest()


def _add_version(
    workflow: Workflow, source: str, checked: definition.Workflow, actor: Actor
) -> Version:
    version = workflow.current = Version.objects.create(
        workflow=workflow,
        number=workflow.current.number + 1 if workflow.current else 1,
        source=source,
        operations=_operations(checked),
        digest=_digest(source, checked),
        owner=teams.find_team(checked.owner),
        published_by=actor.user,
    )
    workflow.save()
    return version

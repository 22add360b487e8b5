"""Keeps triggers in step with what is published, switches them, and warns of duplicates."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from difflib import SequenceMatcher
from itertools import product

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.crypto import encryption
from orchestration.core.db import bulk, sql
from orchestration.core.errors import Forbidden, Invalid, NotFound, Refused
from orchestration.core.inbound import webhooks as signing
from orchestration.core.inbox import incidents
from orchestration.core.models import User
from orchestration.core.people import audit, visibility
from orchestration.core.queue import jobs
from orchestration.core.util.durations import parse_duration
from orchestration.core.util.values import is_id
from workflows.language import definition
from workflows.language.findings import Finding
from workflows.language.polls import Poll
from workflows.language.spelling import code
from workflows.language.steps.call import Call
from workflows.language.steps.end import End
from workflows.models import Trigger, Version, Workflow
from workflows.triggers import deliveries, senders

FIRE, POLL = "trigger.fire", "trigger.poll"
SWITCH, KEY = "workflows.switch_trigger", "workflows.key_webhook"
LONGEST_SECRET = 1000
LONGEST_OVERLAP = timedelta(days=30)
_MOST_NAMED = 3


def current() -> QuerySet[Trigger]:
    return Trigger.objects.filter(retired=False).select_related("workflow", "runs_as")


def webhooks() -> QuerySet[Trigger]:
    return current().filter(kind=Trigger.Kind.WEBHOOK)


def find_webhook(name: str) -> Trigger | None:
    found = _with_versions("kind = 'webhook' AND NOT retired AND workflows_trigger.name = %s", name)
    return found[0] if found else None


def lock_webhook(trigger_id: int) -> Trigger:
    # Apart, because a join would miss a version that was published during the wait for the lock.
    sql.run("SELECT id FROM workflows_trigger WHERE id = %s FOR NO KEY UPDATE", trigger_id)
    (trigger,) = _with_versions("workflows_trigger.id = %s", trigger_id)
    if trigger.runs_as_id:
        trigger.runs_as = bulk.by_id(User, [trigger.runs_as_id])[trigger.runs_as_id]
    return trigger


def _with_versions(condition: str, value: object) -> list[Trigger]:
    """With their workflows' current versions."""
    statement = f"""
        SELECT {{columns}} FROM workflows_trigger
        JOIN workflows_workflow ON workflows_workflow.id = workflows_trigger.workflow_id
        JOIN workflows_version ON workflows_version.id = current_id WHERE {condition}
    """
    found = bulk.select_joined(
        (Trigger, Workflow, Version), statement, value, without=("source", "operations")
    )
    for trigger, workflow, version in found:
        trigger.workflow, workflow.current, version.workflow = workflow, version, workflow
    return [trigger for trigger, _, _ in found]


def find_trigger(trigger_id: int | str, *, lock: bool = False) -> Trigger:
    """By its id, or by a webhook's name."""
    name = str(trigger_id)
    found = Trigger.objects.filter(pk=name) if is_id(name) else webhooks().filter(name=name)
    if lock:
        found = found.select_for_update(no_key=True, of=["self"])
    if trigger := found.first():
        return trigger
    raise NotFound("unknown_trigger", f"There is no trigger {name}. See `trigger list`.")


def names_in(published: definition.Workflow) -> list[tuple[str, str]]:
    """The kind and name of each of its triggers."""
    crons = [(Trigger.Kind.CRON.value, str(cron.schedule)) for cron in published.crons]
    polls = [(Trigger.Kind.POLL.value, poll.name) for poll in published.polls]
    return crons + polls + [(Trigger.Kind.WEBHOOK.value, name) for name in published.webhooks]


def bring_in_step(
    workflow: Workflow, published: definition.Workflow, actor: Actor, *, is_copy: bool = False
) -> None:
    """Its runs have the permissions of whoever published it last.

    A copy's new schedules start switched off, since the original's still fire.
    """
    posts_events = any(each.event for each in published.webhook_settings.values())
    if posts_events and not actor.may("core.post_event"):
        detail = "Its webhook posts events as its publisher, which needs the operator role too."
        raise Forbidden("forbidden", detail)
    wanted, stored = names_in(published), list(workflow.triggers.select_for_update(no_key=True))
    _follow_edits(stored, published.crons)
    _follow_names(workflow, stored, published)
    known = {(each.kind, each.name): each for each in stored}
    for kind, name in dict.fromkeys([*known, *wanted]):
        starts_on = not (is_copy and kind != Trigger.Kind.WEBHOOK)
        trigger = known.get((kind, name)) or Trigger(
            workflow=workflow, kind=kind, name=name, enabled=starts_on
        )
        trigger.retired, trigger.runs_as = (kind, name) not in wanted, actor.user
        if trigger.retired and deliveries.kept(trigger).exists():
            detail = f"This version drops the webhook {name}, which has kept deliveries."
            raise Refused("deliveries_kept", f"{detail} Replay or dismiss them first.")
        try:
            with transaction.atomic():
                trigger.save()
        except IntegrityError as clash:
            raise Refused("webhook_taken", f"Another workflow has the webhook {name}.") from clash
        _set_timer(trigger, actor)


def _follow_names(
    workflow: Workflow, stored: list[Trigger], published: definition.Workflow
) -> None:
    """A poll that only gets another `name` is the same one, and keeps the ids that it has seen."""
    polls = {each.name: each for each in stored if each.kind == Trigger.Kind.POLL}
    added = [each for each in published.polls if isinstance(each, Poll) and each.name not in polls]
    earlier = workflow.versions.order_by("-number")[1:2] if added and polls else ()
    wanted = {each.name for each in published.polls}
    for old in (each for version in earlier for each in version.definition.polls):
        same = [each for each in added if isinstance(old, Poll) and each.source == old.source]
        if same and old.name in polls.keys() - wanted:
            added.remove(same[0])
            polls[old.name].name = same[0].name


def edited_schedules(stored: list[Trigger], crons: Sequence[definition.Cron]) -> dict[Trigger, str]:
    """A schedule that takes the place of another is an edit of it. Gives each one's new name."""
    wanted = [str(cron.schedule) for cron in crons]
    current = [each for each in stored if each.kind == Trigger.Kind.CRON and not each.retired]
    dropped = [each for each in current if each.name not in wanted]
    added = [name for name in wanted if name not in {each.name for each in current}]
    pairs = sorted(
        product(dropped, added),
        key=lambda pair: -SequenceMatcher(None, pair[0].name, pair[1]).ratio(),
    )
    edits: dict[Trigger, str] = {}
    for trigger, name in pairs:
        if trigger not in edits and name not in edits.values():
            edits[trigger] = name
    return edits


def _follow_edits(stored: list[Trigger], crons: Sequence[definition.Cron]) -> None:
    """An edited schedule keeps its switch and history, and an instant that is due already."""
    for trigger, name in edited_schedules(stored, crons).items():
        for namesake in (each for each in stored if each.name == name):  # retired, and in the way
            namesake.name = f"{name} #{namesake.pk}"
            namesake.save(update_fields=["name"])
        trigger.name = name
        if trigger.next_due and trigger.next_due > timezone.now():
            trigger.next_due = None


@transaction.atomic
def switch(*, trigger_id: int | str, on: bool, actor: Actor, reason: str = "") -> Trigger:
    actor.require(SWITCH)
    trigger, word = _lock_current(trigger_id, actor), "on" if on else "off"
    if trigger.enabled == on:
        raise Refused("unchanged", f"{trigger} is {word} already.")
    trigger.enabled = on
    _set_timer(trigger, actor)
    audit.record(f"trigger.{word}", subject=trigger.subject, actor=actor, reason=reason)
    return trigger


@transaction.atomic
def renew_secret(
    *, trigger_id: int | str, actor: Actor, secret: str | None = None, keep_old: str | None = None
) -> tuple[Trigger, str]:
    """Stores the sender's secret, or makes one. The earlier one works too for `keep_old`."""
    actor.require(KEY)
    trigger = _lock_current(trigger_id, actor)
    if trigger.kind != Trigger.Kind.WEBHOOK:
        raise Refused("not_a_webhook", f"{trigger} has no secret.")
    secret = signing.new_secret() if secret is None else secret.strip()
    if not (0 < len(secret) <= LONGEST_SECRET and secret.isprintable()):
        raise Invalid("bad_secret", f"A secret is one line of 1 to {LONGEST_SECRET:,} characters.")
    senders.sender_of(trigger.webhook.scheme).check_secret(secret)
    overlap = parse_duration(keep_old) if keep_old else timedelta(0)
    if overlap > LONGEST_OVERLAP:
        raise Invalid("bad_duration", f"An old secret is kept for at most {LONGEST_OVERLAP.days}d.")
    if not (overlap and trigger.sealed_secret):
        trigger.sealed_old_secret, trigger.old_secret_until = "", None
    elif encryption.unseal(trigger.sealed_secret) != secret:  # a repeat must not drop the old one
        trigger.sealed_old_secret = trigger.sealed_secret
        trigger.old_secret_until = timezone.now() + overlap
    trigger.sealed_secret = encryption.seal(secret)
    trigger.save()
    audit.record("trigger.secret_renewed", subject=trigger.subject, actor=actor)
    return trigger, secret


def _lock_current(trigger_id: int | str, actor: Actor) -> Trigger:
    visibility.require(actor, trigger := find_trigger(trigger_id, lock=True))
    if trigger.retired:
        raise Refused("retired", f"{trigger} is not in the workflow's current version.")
    return trigger


def _set_timer(trigger: Trigger, actor: Actor) -> None:
    """Time spent switched off is not caught up."""
    if not trigger.is_on:
        trigger.next_due = None
        for incident in incidents.open_for(trigger.subject):
            incidents.close(incident, "switched_off", actor=actor)
        jobs.withdraw(None, [trigger.subject])
    elif poll := trigger.poll:
        # The first poll is at once, or what came before its first due time would only be noted.
        upcoming = (
            next(poll.schedule.after(timezone.now()), None) if trigger.polled_at else timezone.now()
        )
        trigger.next_due = min(filter(None, [upcoming, trigger.next_due]), default=None)
        jobs.enqueue(POLL, subject=trigger.subject, at=trigger.next_due)
    elif cron := trigger.cron:
        trigger.next_due = trigger.next_due or next(cron.schedule.after(timezone.now()), None)
        jobs.enqueue(FIRE, subject=trigger.subject, at=trigger.next_due)
    else:
        deliveries.update_incident(trigger, actor)
    trigger.save()


def findings(
    published: definition.Workflow, renamed: Workflow | None = None, actor: Actor = ENGINE
) -> Iterator[Finding]:
    """A new name need only resemble another workflow. One in use must do exactly the same."""
    if not published.crons:
        return
    own = renamed or Workflow.objects.filter(name=published.name).first()
    firing = visibility.visible(current(), actor).filter(kind=Trigger.Kind.CRON, enabled=True)
    if own:
        off = own.triggers.filter(enabled=False).values("name")
        schedules = [str(cron.schedule) for cron in published.crons]
        firing = firing.filter(name__in=schedules).exclude(name__in=off).exclude(workflow=own)
    others = Workflow.objects.filter(pk__in=firing.values("workflow")).select_related("current")
    alike = [
        other.name
        for other in others.defer("current__source")
        if other.current and _is_alike(published, other.current.definition, exactly=bool(own))
    ]
    for name in alike[:_MOST_NAMED]:
        yield Finding(
            code="duplicate-schedule",
            severity="warning",
            message=f"This looks like {code(name)} under another name, and both are on a "
            "schedule, so the work would be done twice.",
            fix="If only one should run, switch the other's schedule off. To rename a workflow, "
            f"change its name in the builder, or publish with `--rename-from {name}` "
            "(`rename_from` in the API) before the new name exists.",
        )


def _is_alike(one: definition.Workflow, other: definition.Workflow, *, exactly: bool) -> bool:
    work = [_work(each) for each in (one, other)]
    times = [{f"{cron.schedule} {cron.input}" for cron in each.crons} for each in (one, other)]
    if exactly:
        return work[0] == work[1] and bool(times[0] & times[1])
    # A schedule in common counts in favour, but one that was changed does not count against.
    shared_time = int(bool(times[0] & times[1]))
    return 2 * (len(work[0] & work[1]) + shared_time) >= len(work[0] | work[1]) + shared_time


def _work(workflow: definition.Workflow) -> set[str]:
    """Its steps' names and contents. Ends are alike everywhere, so they count only if alone."""
    steps = [step for _, step in workflow.every_step()]
    working = [step for step in steps if not isinstance(step, End)] or steps
    return {
        *(f"step {step.id}" for step in working),
        *(repr(step.request if isinstance(step, Call) else step) for step in working),
    }

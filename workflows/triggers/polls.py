"""The background job of a poll: it reads a list, and starts a run for each new item."""

import hashlib
from datetime import datetime
from functools import partial
from typing import Any

from django.utils import timezone
from pydantic import BaseModel, Field

from orchestration.core.actors import Actor
from orchestration.core.db import bulk
from orchestration.core.errors import Invalid, Refused
from orchestration.core.inbox import incidents
from orchestration.core.models import IncidentKind, Job
from orchestration.core.outbound import calls
from orchestration.core.outbound.gate import Held
from orchestration.core.outcomes import Outcome, Verdict, refused_here
from orchestration.core.queue.handlers import Again, Done, Handler, Later, Next, Reply
from orchestration.core.queue.retry import RetryPolicy
from orchestration.core.util import exact_json
from orchestration.core.util.words import counted, describe, shorten
from workflows.engine.runtime import new_runs
from workflows.language import templates
from workflows.language.expressions.values import Unknown
from workflows.language.polls import Poll
from workflows.language.state.cursor import PagesProgress
from workflows.models import PolledItem, Trigger, Version
from workflows.selectors import find_version
from workflows.triggers import services
from workflows.triggers.incoming import as_input

FAILING = "poll_failing"
MOST_ITEMS = 10_000  # of one page
RETRY = RetryPolicy()


class Progress(BaseModel):
    """It is stored as JSON on the trigger, so a new field needs a default."""

    # The `id` expression under which all that was there has been noted. Under any other, each
    # item would look new.
    noted_as: str = ""
    failures: int = 0  # in a row
    # The rest is about the poll under way.
    began_at: datetime | None = None
    version: int = 0
    pages: PagesProgress = Field(default_factory=PagesProgress)
    started: int = 0
    unusable: int = 0
    first_fault: str = ""

    def between_polls(self) -> "Progress":
        return Progress(noted_as=self.noted_as, failures=self.failures)


def _turn(job: Job, reply: Reply | None) -> Next:
    trigger = services.find_trigger(job.subject_id, lock=True)
    poll = trigger.poll
    if not (trigger.is_on and poll and trigger.next_due):
        return Done()
    turn = _Turn(trigger, poll, find_version(trigger.workflow.name))
    following = turn.take_up(reply) if reply else turn.ask()
    trigger.poll_progress = turn.progress.model_dump(exclude_defaults=True)
    trigger.save(update_fields=["poll_progress", "next_due", "polled_at", "poll_result"])
    return following


class _Turn:
    def __init__(self, trigger: Trigger, poll: Poll, version: Version) -> None:
        self.trigger, self.poll, self.version, self.now = trigger, poll, version, timezone.now()
        self.progress = Progress.model_validate(trigger.poll_progress or {})
        if self.progress.version != version.pk:  # its next page belongs to another request
            self.progress = self.progress.between_polls()
        self.sender = calls.Sender(
            subject=trigger.subject,
            strand="",
            team=version.owner,
            actor=Actor(trigger.runs_as, "poll"),
            scopes=[f"workflow:{trigger.workflow}"],
            revision=version.pk,
        )

    def clock(self) -> datetime:
        return self.progress.began_at or self.now

    def ask(self) -> Next:
        assert self.trigger.next_due is not None
        progress = self.progress
        if progress.began_at is None and self.now < self.trigger.next_due:
            return Later(self.trigger.next_due)
        progress.began_at, progress.version = self.clock(), self.version.pk
        try:
            render = partial(templates.render, data={}, clock=self.clock)
            request = self.poll.request.filled(render, progress.pages)
        except (Unknown, Invalid) as error:
            return self._fail(refused_here(str(error)))
        begun = calls.begin(self.sender, request, timeout=self.poll.timeout, key=None)
        if isinstance(begun, Held):
            if not progress.pages.count:
                self.progress = progress.between_polls()
            return Later(begun.until, begun.by)
        if isinstance(begun, calls.Started):
            return begun.call
        assert isinstance(begun, Outcome)
        return self._fail(begun)

    def take_up(self, reply: Reply) -> Next:
        is_in_outage = calls.settle(self.sender, reply.ticket, reply.outcome)
        if reply.ticket.revision != self.progress.version:
            return Again()
        if not reply.outcome.ok:
            return self._fail(reply.outcome, is_in_outage=is_in_outage)
        try:
            items, onward = self._items(reply.outcome.result)
            self._start_new(items)
        except Refused as refusal:
            return self._fail(refused_here(refusal.detail))
        if onward:
            self.progress.pages = onward
            return Again(progressed=True)
        return self._finish()

    def _items(self, result: Any) -> tuple[list[Any], PagesProgress | None]:
        poll, onward = self.poll, None
        if pages := poll.request.pages:
            items, onward = pages.follow(self.progress.pages, result, {}, self.clock)
            result = {**result, "items": items}
        try:
            items = poll.items.evaluate({"result": result}, self.clock) if poll.items else items
        except Unknown as unknown:
            raise Invalid("bad_items", f"Its `items` is unknown: {unknown.sentence}") from None
        if not isinstance(items, list):
            raise Invalid("bad_items", f"Its `items` is {describe(items)}, and not a list.")
        if len(items) > MOST_ITEMS:
            raise Invalid(
                "too_many", f"One answer has more than {MOST_ITEMS:,} items. Use `pages`."
            )
        return items, onward

    def _start_new(self, items: list[Any]) -> None:
        """An item that cannot start a run is not noted, so each later poll tries it again."""
        found: dict[str, tuple[str, Any]] = {}
        for item in items:
            try:
                name = self._id_of(item)
                found.setdefault(hashlib.sha256(name.encode()).hexdigest(), (name, item))
            except Invalid as refusal:
                self._note_unusable(refusal.detail)
        known = self.trigger.polled_items.filter(digest__anyof=list(found))
        for digest in known.values_list("digest", flat=True):
            del found[digest]
        drafts = []
        for digest, (name, item) in list(found.items()) if self._starts_runs else ():
            try:
                drafts.append(self._draft(name, item))
            except Invalid as refusal:
                self._note_unusable(f"The item {shorten(name, 80)}: {refusal.detail}")
                del found[digest]
        bulk.insert([PolledItem(trigger_id=self.trigger.pk, digest=digest) for digest in found])
        self.progress.started += len(new_runs.store(drafts)) if drafts else 0

    @property
    def _starts_runs(self) -> bool:
        noted_as = self.progress.noted_as
        return noted_as == _spelling(self.poll) or (self.poll.backfills and not noted_as)

    def _id_of(self, item: Any) -> str:
        try:
            value = self.poll.id.evaluate({"item": item}, self.clock)
        except Unknown as unknown:
            raise Invalid("no_id", f"An item's `id` is unknown: {unknown.sentence}") from None
        if value is None or not (name := exact_json.as_key(value)).strip():
            raise Invalid("no_id", f"An item's `id` is {describe(value)}.")
        return name

    def _draft(self, name: str, item: Any) -> new_runs.Draft:
        given = as_input(item)
        return new_runs.draft(
            self.version,
            given if isinstance(given, dict) else {"value": item},
            self.sender.actor,
            by=f"the poll {self.trigger.name}",
            trigger_id=self.trigger.pk,
            scheduled_for=self.clock(),
        )

    def _note_unusable(self, fault: str) -> None:
        self.progress.unusable += 1
        self.progress.first_fault = self.progress.first_fault or shorten(fault, 500)

    def _finish(self) -> Next:
        progress = self.progress
        said = f"It started {counted(progress.started, 'run')}."
        if not self._starts_runs:
            said = "It noted what was there, and started no run."
        # Items with no id would all look new once the expression was mended.
        if self._starts_runs or not progress.unusable or self.trigger.polled_items.exists():
            progress.noted_as = _spelling(self.poll)
        progress.failures = 0
        if progress.unusable:
            said += (
                f" {counted(progress.unusable, 'item')} could not be used. {progress.first_fault}"
            )
            self._report(said)
        else:
            self._close_incident("recovered")
        return self._rest(said)

    def _fail(self, outcome: Outcome, *, is_in_outage: bool = False) -> Next:
        said = f"It failed. {outcome.detail.rstrip('.')}."
        self.progress.failures += 1
        is_passing = outcome.verdict is not Verdict.PERSISTENT
        if is_passing and self.progress.failures < RETRY.attempts:
            return self._rest(said, self.now + RETRY.pause_after(self.progress.failures))
        if is_in_outage:  # the connection's own incident stands for it
            self._close_incident("superseded")
        else:
            self._report(said)
        return self._rest(said)

    def _rest(self, said: str, retry_at: datetime | None = None) -> Next:
        """The next poll starts from the first page. Its items are known by then."""
        trigger = self.trigger
        times = [retry_at, next(self.poll.schedule.after(self.now), None)]
        trigger.next_due = min(filter(None, times), default=None)
        trigger.polled_at, trigger.poll_result = self.now, shorten(said, 1000)
        self.progress = self.progress.between_polls()
        return Later(trigger.next_due) if trigger.next_due else Done()

    def _report(self, said: str) -> None:
        incident = incidents.open_incident(
            kind=IncidentKind.BLOCKED,
            subject=self.trigger.subject,
            code=FAILING,
            cause=f"{self.trigger} is not working. {said}",
            next_action="Mend the connection, or publish a version that reads the answer. It goes "
            "on polling, and this closes when a poll works.",
            team=self.version.owner,
        )
        incident.evidence = {"facts": {"The latest poll": said}}
        incident.save(update_fields=["evidence"])

    def _close_incident(self, resolution: str) -> None:
        for incident in incidents.open_for(self.trigger.subject).filter(code=FAILING):
            incidents.close(incident, resolution)


def _spelling(poll: Poll) -> str:
    return "".join(poll.id.text.split())


HANDLER = Handler(services.POLL, "orchestration", _turn)

"""Carries out the state machine's commands for a worker, within one database transaction."""

from collections.abc import Mapping
from dataclasses import dataclass

from orchestration.core import actions
from orchestration.core.inbound import events
from orchestration.core.inbox import incidents
from orchestration.core.models import Team
from orchestration.core.outbound import breaker, calls, ledger
from orchestration.core.outbound.gate import Held
from orchestration.core.outcomes import Blame, Outcome, Verdict
from orchestration.core.queue import handlers
from orchestration.core.queue.handlers import Again, Done, Later, Next, Reply
from orchestration.core.util.durations import format_duration
from workflows.engine.pure.machine import Host
from workflows.engine.runtime import (
    approvals,
    branches,
    child_runs,
    endings,
    reuse,
    run_files,
    run_incidents,
)
from workflows.engine.runtime.batch import Work
from workflows.engine.runtime.replies import apply_replies, record_findings
from workflows.language.definition import CHILD_RUN, MAX_DEPTH
from workflows.language.state import questions
from workflows.language.state.commands import Ask, AwaitChild, Command, Commit, Listen, Send, Sleep
from workflows.language.state.cursor import PROMPTS, Ending, Phase
from workflows.language.steps.call import Call, requests
from workflows.language.steps.call.visit import CallVisit
from workflows.language.steps.prompt import Prompt
from workflows.language.steps.wait_for import WaitFor
from workflows.language.templates import paths_in
from workflows.models import UNDO, RunStatus, StrandState


@dataclass(kw_only=True)
class WorkerHost(Host[Work, Next]):
    """Its fields limit the commands that this transaction can still carry out."""

    is_shared: bool = False  # other strands take their turns in it too
    has_replies: bool = False  # so it may hold effects, which come after events in the lock order
    is_closed: bool = False  # it must lock no further effect or event, and start no call
    leaves_calls: bool = False  # it runs in a web request, so outside calls are left to a worker
    has_own_thread: bool = False  # so it may run an action that could hang
    has_timed_out: bool = False  # that action has hung, and is not run again

    def advance(self, work: Work) -> Command:
        was_asked = work.at.cursor.phase is Phase.ASKED
        command = super().advance(work)
        if was_asked and work.at.cursor.phase is not Phase.ASKED:
            _close_prompt(work)
            self.is_closed = True  # an incident comes later still in the lock order
        if isinstance(command, Ask) and work.at.cursor.phase is Phase.ASK:
            return _with_known_deciders(work, command)
        return command

    def postpone(self, work: Work, command: Command) -> Next | None:
        later = self._later_turn(work, command)
        if later is None or work.at.cursor.phase is not Phase.ASKED:
            work.strand.enter(StrandState.RUNNING)
        if later is None:
            work.strand.step = work.at.cursor.step
        return later

    def _later_turn(self, work: Work, command: Command) -> Next | None:
        """For a command that would break the lock order, or could touch another strand."""
        if _needs_no_lock(work, command):
            return None
        if _goes_outside(command):
            return Done() if self.leaves_calls else Again() if self.is_closed else None
        if _could_hang(command) and not (self.has_own_thread or self.has_timed_out):
            return Done() if self.leaves_calls else Again(alone=True, in_thread=True)
        if _starts_child(command):
            return Again() if self.is_closed else None
        comes_too_late = self.is_closed or (self.has_replies and not isinstance(command, Send))
        if self.is_shared or (comes_too_late and not isinstance(command, Ask)):
            return Again(alone=True)
        return None

    def send(self, commands: Mapping[Work, Send]) -> dict[Work, Next]:
        following: dict[Work, Next] = {}
        sends = {}
        for work, command in commands.items():
            if command.request.action == CHILD_RUN and work.run.depth >= MAX_DEPTH:
                work.at.escalate(questions.too_deep(work.at))
                following[work] = Again(alone=True)
            elif (sent := reuse.write(work, command) if reuse.applies(work) else command) is None:
                following[work] = Again(alone=True)
            else:
                sends[work] = _with_known_key(work, sent)
                work.strand.revision += 1
        outgoing = [
            calls.Outgoing(
                work.sender,
                command.request,
                command.timeout,
                command.key,
                command.alternatives,
                has_failed=bool(CallVisit(work.at).progress.last_error),
            )
            for work, command in sends.items()
        ]
        children = {}
        for (work, command), begun in zip(sends.items(), calls.begin_all(outgoing), strict=True):
            if not isinstance(begun, calls.Started):
                following[work] = _follow_unsent(work, command, begun)
                continue
            CallVisit(work.at).began(begun.sent_at, command, is_idempotent=begun.is_idempotent)
            if _starts_child(command):
                children[work] = command
            else:
                following[work] = self._perform(work, command, begun.call)
        if children:
            child_runs.start_all(children)
        return following | {work: _wait_for_child(work) for work in children}

    def _perform(self, work: Work, command: Send, call: handlers.Call) -> Next:
        if _goes_outside(command):
            return call
        is_skipped = self.has_timed_out and _could_hang(command)
        outcome = _timed_out(command) if is_skipped else call.perform()
        apply_replies({work: Reply(call.ticket, outcome)})
        return Again(alone=True)

    def commit(self, work: Work) -> Next:
        return Again()

    def sleep(self, work: Work, command: Sleep) -> Next:
        if reuse.applies(work) and reuse.wait(work):
            return Again()
        work.strand.enter(StrandState.WAITING)
        return Later(command.until, _outage_behind(work))

    def ask(self, work: Work, command: Ask) -> Next:
        if reuse.applies(work) and reuse.approval(work):
            return Again()
        run_incidents.put(work, command.question, approvals.barred(work))
        work.strand.enter(StrandState.BLOCKED)
        return Later(command.until) if command.until else Done()

    def listen(self, work: Work, command: Listen, step: WaitFor) -> Next:
        slot = events.lock(command.name, command.key)
        heard = work.at.cursor.broadcasts
        event, since = (
            reuse.event(work, slot) if reuse.applies(work) else (None, work.run.started_at)
        )
        event = event or events.consume(
            slot,
            by=work.run.subject,
            until=command.until,
            broadcast_since=since,
            broadcast_after=heard.get(str(slot.pk), 0),
        )
        if event:
            if event.broadcast:
                heard[str(slot.pk)] = event.pk
            step.receive(work.at, event.data)
        elif work.at.now >= command.until:
            step.time_out(work.at)
        else:
            work.strand.enter(StrandState.WAITING)
            return Later(command.until, events.queue_of(slot))
        return Again()

    def fork(self, work: Work) -> Next:
        branches.fork(work)
        return self.join(work)

    def join(self, work: Work) -> Next:
        if branches.join(work):
            return Again(alone=True)
        work.strand.enter(StrandState.JOINING)
        return Done()

    def await_child(self, work: Work, command: AwaitChild) -> Next:
        return _wait_for_child(work)

    def end(self, work: Work, ending: Ending) -> Next:
        endings.end(work, ending)
        return Done()


def _with_known_key(work: Work, command: Send) -> Send:
    """Of a key's two spellings, it takes the older if the ledger has that."""
    if not command.float_key:
        return command
    visit, targets = CallVisit(work.at), {each.target for each in command.alternatives}
    visit.progress.uses_float_key = ledger.is_known(targets, command.float_key)
    return visit.next_send()


def _timed_out(command: Send) -> Outcome:
    """It is not tried again, because each try holds its locks for the whole timeout."""
    return Outcome(
        Verdict.PERSISTENT,
        f"The action {command.request.action} did not end within its timeout of "
        f"{format_duration(command.timeout)}, so none of its changes was kept",
        blame=Blame.NOBODY,
    )


def _wait_for_child(work: Work) -> Next:
    """The child's end wakes it. One that was refused a child goes on."""
    if work.at.cursor.phase is not Phase.CHILD:
        return Again()
    work.strand.enter(StrandState.JOINING)
    return Done()


def _follow_unsent(
    work: Work, command: Send, begun: Held | calls.AlreadyApplied | calls.KeyConflict | Outcome
) -> Next:
    visit = CallVisit(work.at)
    match begun:
        case Held():
            visit.held(begun.reason)
            work.strand.enter(StrandState.WAITING)
            return Later(begun.until, begun.by)
        case calls.AlreadyApplied():
            _reuse(work, command, begun)
        case calls.KeyConflict():
            visit.key_conflict(str(begun.by))
        case _:
            visit.answered(begun)
    return Again(alone=not _goes_outside(command))


def _reuse(work: Work, command: Send, found: calls.AlreadyApplied) -> None:
    """The step's own write is still its to undo, if a late answer or a restore brought the news."""
    visit, subject, strand = CallVisit(work.at), work.run.subject, work.strand.key
    was_sent_here = visit.progress.sent_at and (found.by, found.strand) == (subject, strand)
    was_carried = found.is_carried and (found.by == subject or not visit.step.key)
    is_inherited = bool(visit.progress.earlier_key) and reuse.is_earlier(work, found.by)
    is_own = (
        bool(was_sent_here or was_carried or is_inherited)
        and visit.step.request.writes
        and not found.request
    )
    run_files.share_reused(found.result, found.by, work.run)
    if not is_own:
        endings.note_reuse(work, command, found)
    elif found.is_carried or is_inherited:
        target = command.alternatives[0].target
        ledger.reclaim(target, str(command.key), sender=subject, strand=strand)
    by = "before the restore, this run" if is_own and found.is_carried else str(found.by)
    visit.already_applied(
        found.result, by, which=found.request, vouched=found.vouched, is_own=is_own
    )
    record_findings(work)


def _with_known_deciders(work: Work, command: Ask) -> Ask:
    """A question for a team that does not exist becomes one about that, for the step's owner."""
    at, named = work.at, command.question.deciders
    known = Team.objects.filter(slug__in=named).values_list("slug", flat=True) if named else ()
    if not (unknown := [slug for slug in named if slug not in known]):
        return command
    assert isinstance(at.step, Prompt)
    at.ask(questions.unknown_team(at, unknown[0], paths_in(list(at.step.deciders))))
    assert at.cursor.question is not None
    return Ask(at.cursor.question, None)


def _close_prompt(work: Work) -> None:
    mine = incidents.open_for(work.run.subject).filter(strand=work.strand.key)
    for incident in mine.filter(code__in=PROMPTS):
        incidents.close(incident, "timed_out")


def _needs_no_lock(work: Work, command: Command) -> bool:
    """Whether it can be carried out with no further lock."""
    if not isinstance(command, Ending):
        return isinstance(command, Sleep | Commit | AwaitChild)
    if work.strand.fan == UNDO or command.escalation or command.alert:
        return False
    return command.status == RunStatus.SUCCEEDED or not work.run.forked


def _goes_outside(command: Command) -> bool:
    return isinstance(command, Send) and not actions.named(command.request.action).in_transaction


def _could_hang(command: Command) -> bool:
    return isinstance(command, Send) and not actions.named(command.request.action).is_bounded


def _starts_child(command: Command) -> bool:
    return isinstance(command, Send) and command.request.action == CHILD_RUN


def _outage_behind(work: Work) -> str:
    """A retry after the service's own failure counts among the work that waits for it."""
    step, progress = work.at.step, work.at.cursor.call
    if not (isinstance(step, Call) and progress and progress.blame is Blame.SERVICE):
        return ""
    name = requests.candidates(step)[progress.candidate].connection
    return breaker.queue_named(name) if name else ""

"""The state machine: decides what a strand does next, and has a host carry that out.

It touches no clock, database or network. Workers and the simulator are both hosts of `drive`, so a
simulation runs the real decision code.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Generic, Protocol, TypeVar, assert_never

from orchestration.core.errors import Invalid
from orchestration.core.util.durations import format_duration
from orchestration.core.util.words import counted
from workflows.language.expressions.values import Unknown
from workflows.language.state import questions
from workflows.language.state.commands import (
    Ask,
    AwaitChild,
    Command,
    Commit,
    Fork,
    Join,
    Listen,
    Send,
    Sleep,
)
from workflows.language.state.cursor import Ending, Phase, Question, Visits
from workflows.language.state.position import Position
from workflows.language.steps.base import as_kind
from workflows.language.steps.timeouts import PastDeadline
from workflows.language.steps.wait_for import WaitFor

MOVES_PER_TURN = 400


class _HasPosition(Protocol):
    @property
    def at(self) -> Position: ...


Strand = TypeVar("Strand", bound=_HasPosition)
Result = TypeVar("Result")


class Host(ABC, Generic[Strand, Result]):
    """Carries out each command of the machine, and says what becomes of the strand."""

    def advance(self, strand: Strand, /) -> Command:
        return advance(strand.at)

    def postpone(self, strand: Strand, command: Command, /) -> Result | None:
        """A result here leaves the command for a later turn, which is given it again."""
        return None

    @abstractmethod
    def send(self, commands: Mapping[Strand, Send], /) -> dict[Strand, Result]: ...
    @abstractmethod
    def commit(self, strand: Strand, /) -> Result: ...
    @abstractmethod
    def sleep(self, strand: Strand, command: Sleep, /) -> Result: ...
    @abstractmethod
    def ask(self, strand: Strand, command: Ask, /) -> Result: ...
    @abstractmethod
    def listen(self, strand: Strand, command: Listen, step: WaitFor, /) -> Result: ...
    @abstractmethod
    def fork(self, strand: Strand, /) -> Result: ...
    @abstractmethod
    def join(self, strand: Strand, /) -> Result: ...
    @abstractmethod
    def await_child(self, strand: Strand, command: AwaitChild, /) -> Result: ...
    @abstractmethod
    def end(self, strand: Strand, ending: Ending, /) -> Result: ...


def drive(host: Host[Strand, Result], strands: Sequence[Strand]) -> dict[Strand, Result]:
    """Takes one turn for each strand. Their calls go to the host together, to share its work."""
    commands = {strand: host.advance(strand) for strand in strands}
    results = {
        strand: later
        for strand, command in commands.items()
        if (later := host.postpone(strand, command)) is not None
    }
    due = {strand: command for strand, command in commands.items() if strand not in results}
    results |= host.send({strand: each for strand, each in due.items() if isinstance(each, Send)})
    for strand, command in due.items():
        match command:
            case Send():
                pass
            case Commit():
                results[strand] = host.commit(strand)
            case Sleep():
                results[strand] = host.sleep(strand, command)
            case Ask():
                _note_question(strand.at)
                results[strand] = host.ask(strand, command)
            case Listen():
                assert isinstance(strand.at.step, WaitFor)
                results[strand] = host.listen(strand, command, strand.at.step)
            case Fork():
                results[strand] = host.fork(strand)
            case Join():
                results[strand] = host.join(strand)
            case AwaitChild():
                results[strand] = host.await_child(strand, command)
            case Ending():
                results[strand] = host.end(strand, command)
            case _:
                assert_never(command)
    return results


def advance(at: Position) -> Command:
    """Runs steps until something outside is needed."""
    for _ in range(MOVES_PER_TURN):
        try:
            if command := _move(at):
                return command
        except Unknown as unknown:
            _stop_for_data(at, questions.no_value(at, unknown))
        except PastDeadline as late:
            _stop_for_data(at, questions.wait_too_long(at, late.template, late.ends_at))
        except Invalid as refusal:
            at.ask(questions.data_too_large(at, refusal.detail))
    return Commit()


def _stop_for_data(at: Position, question: Question) -> None:
    if at.cursor.phase is Phase.START and at.cursor.step not in at.cursor.unfinished:
        # Nothing has used it yet, and it would be stale by the time that a person answers.
        at.cursor.visit_times.pop(at.cursor.step, None)
    at.ask(question)


def _note_question(at: Position) -> None:
    if at.cursor.phase is Phase.ASK and at.cursor.question:
        at.note("asked", at.cursor.question.cause)
        at.cursor.phase = Phase.ASKED


def _move(at: Position) -> Command | None:
    cursor, phase, wake_at = at.cursor, at.cursor.phase, at.cursor.wake_at
    step, is_early = as_kind(at.step), wake_at is not None and at.now < wake_at
    if cursor.ending:
        return cursor.ending
    if phase in (Phase.ASK, Phase.ASKED) and (is_early or wake_at is None):
        assert cursor.question is not None
        return Ask(cursor.question, wake_at)
    if wake_at and is_early and phase is not Phase.LISTEN:
        return Sleep(wake_at)
    if phase is Phase.ARRIVE:
        _arrive(at)
    elif phase is not Phase.START:
        return step.proceed(at)
    elif not at.size_checked and at.is_too_large():
        at.ask(questions.data_too_large(at))
    else:
        at.size_checked = True
        step.start(at)
    return None


def _arrive(at: Position) -> None:
    cursor, limit = at.cursor, at.step.limit
    if limit:
        visits = cursor.visits.setdefault(cursor.step, Visits(count=0, first_at=at.now))
        spent = ""
        if visits.count >= limit.visits:
            spent = f"has had its {counted(limit.visits, 'visit')}"
        elif at.now > visits.first_at + limit.within:
            spent = f"was first entered more than {format_duration(limit.within)} ago"
        if spent:
            text = f"{cursor.step} {spent}, so the run goes to {limit.then}."
            cursor.last_choice = cursor.last_choice | {"facts": {"Limit reached": text}}
            at.leave("limit", limit.then, "limit", text)
            return
        visits.count += 1
    cursor.entered += 1
    cursor.entry_noted, cursor.entered_at = False, at.now if at.is_traced else None
    at.move(Phase.START)

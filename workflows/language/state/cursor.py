"""Where a strand stands in its workflow. It is stored as JSON, so a new field needs a default."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, Field

from orchestration.core.outcomes import Blame
from orchestration.core.queue.retry import Budget
from orchestration.core.util import exact_json
from workflows.language.definition import ON_END, ON_END_SCOPE


class Phase(StrEnum):
    ARRIVE = "arrive"  # its limit has yet to be checked
    START = "start"  # entered, with nothing done yet
    SLEEP = "sleep"
    SEND = "send"
    SENDING = "sending"
    LOOK = "look"  # to verify a write whose outcome is unknown
    LOOKING = "looking"
    CHILD = "child"  # a child run is doing the call's work
    LISTEN = "listen"
    FORK = "fork"
    JOIN = "join"
    ASK = "ask"
    ASKED = "asked"
    ENDED = "ended"


class Problem(StrEnum):
    """Why a person is needed. These are the `code` of a run's incidents."""

    BLOCK = "block"
    APPROVAL = "approval"
    QUESTION = "question"
    UNKNOWN_TEAM = "unknown_team"
    MISSING_DATA = "missing_data"
    UNKNOWN_VALUE = "unknown_value"
    WAIT_TOO_LONG = "wait_too_long"
    DATA_TOO_LARGE = "data_too_large"
    BAD_LIST = "bad_list"
    KEY_CONFLICT = "key_conflict"
    CALL_FAILED = "call_failed"
    UNKNOWN_OUTCOME = "unknown_outcome"
    RECOVERY_FAILED = "recovery_failed"
    DEADLINE = "deadline"
    RUNAWAY = "runaway"  # too many steps, or child runs nested too deeply
    UNDO_FAILED = "undo_failed"
    ENDED_AS_FAILED = "ended_as_failed"

    @property
    def kind(self) -> str:
        """The kind of incident that it opens."""
        return {
            Problem.APPROVAL: "approval",
            Problem.QUESTION: "question",
            Problem.CALL_FAILED: "needs_review",
            Problem.UNKNOWN_OUTCOME: "unknown_outcome",
            Problem.RECOVERY_FAILED: "escalation",
            Problem.DEADLINE: "escalation",
            Problem.RUNAWAY: "escalation",
            Problem.UNDO_FAILED: "escalation",
            Problem.ENDED_AS_FAILED: "escalation",
        }.get(self, "blocked")


PROMPTS = (Problem.APPROVAL, Problem.QUESTION)  # which time out


def with_facts(evidence: Any, facts: dict[str, str]) -> dict[str, Any]:
    return {**evidence, "facts": evidence.get("facts", {}) | facts} if facts else dict(evidence)


class Question(BaseModel):
    problem: Problem
    cause: str
    evidence: dict[str, Any] = Field(default_factory=dict)
    group_title: str = ""
    paths: list[str] = Field(
        default_factory=list
    )  # the data that a person is most likely to change
    resume_at: Phase = Phase.START
    needs_change: bool = True  # of the data, or resuming would only stop at the same place
    # Where it arose, for one that is passed up from a body. Empty means the run's own.
    step: str = ""
    owner: str = ""
    deciders: list[str] = Field(default_factory=list)
    quorum: int = 1
    form_json: str = ""  # as text, since a cursor's column does not keep the order of keys

    @property
    def form(self) -> dict[str, Any] | None:
        return exact_json.loads(self.form_json) if self.form_json else None

    def with_facts(self, facts: dict[str, str]) -> "Question":
        return self.model_copy(update={"evidence": with_facts(self.evidence, facts)})


class Visits(BaseModel):
    count: int
    first_at: datetime


class _Changing(BaseModel):
    # Each step assigns dozens of fields, and pydantic's own way only notes which were set.
    __setattr__ = object.__setattr__


class PagesProgress(BaseModel):
    """How far a list has been read, and how to ask for its next page."""

    count: int = 0
    items: int = 0
    link: str = ""
    query: dict[str, Any] = Field(default_factory=dict)
    seen: list[str] = Field(default_factory=list)  # a digest of each link or query so far
    first: str = ""  # a digest of the request for the first page
    looks_before: int = 0  # those of earlier rounds, if it is a look-up


class CallProgress(_Changing):
    """One visit to a call step."""

    visit: int = 0  # names its write, if the step has no `key`
    candidate: int = 0  # 0 is the step's own call; fallbacks follow
    sends: Budget = Field(default_factory=Budget)
    looks: Budget = Field(default_factory=Budget)
    sent_at: datetime | None = None
    uses_float_key: bool | None = None  # see `Send.float_key`; None until it matters
    earlier_key: str = ""  # under which the run that this one restarts made the write
    is_known_new: bool = False  # a person says that its item is none of that run's
    in_doubt: bool = False
    is_running: bool = False  # the partner says that it is still working on an earlier send
    is_idempotent: bool = False  # its connection made a resend safe, when it was first sent
    pages: PagesProgress | None = None
    held_since: datetime | None = None
    held_reason: str = ""
    earlier_sends: int = 0  # to the candidates before this one
    last_error: str = ""
    last_response: dict[str, Any] = Field(default_factory=dict)  # if `on_failure` can read it
    blame: Blame = Blame.ITEM
    lasting: bool = False  # whether the last failure was persistent
    applied: bool = False  # one of its writes went through, so no other may be sent
    correction: str = ""  # set by the review, of which there is only one
    child: int | None = None  # its latest child run
    reported: bool = False  # a person has, or has had, the last failure
    log: list[dict[str, Any]] = Field(default_factory=list)


class FanProgress(BaseModel):
    """One visit to a `parallel` or `for_each` step."""

    visit: int
    correction: str = ""
    first_failure: str = ""


class Ending(BaseModel):
    status: str
    cause: str
    output: Any = None
    escalation: Question | None = None
    alert: Question | None = None  # its owner is told, but has nothing to resolve
    reported: bool = False  # a person has already dealt with it
    part_of_failure: bool = False  # it is cut short because something above it failed

    @classmethod
    def escalated(cls, question: Question) -> "Ending":
        return cls(status="failed", cause=question.cause, escalation=question)

    @property
    def undoes(self) -> bool:
        return self.status == "failed" or self.part_of_failure


class Cursor(_Changing):
    step: str
    scope: str = ""  # of its body
    # Tells a branch's writes from its siblings', and stays the same if the branch is run again.
    path: str = ""
    listed: str = ""  # a digest of its item as the list had it
    round: int = 0  # tells one start of its parent's branches from another
    label: str = ""  # names the item that it works on
    owner: str = ""  # of an enclosing step
    in_case: bool = False  # an undo whose write was still in doubt when its strand was stopped
    phase: Phase = Phase.ARRIVE
    wake_at: datetime | None = None
    entered: int = 0  # steps entered so far
    entered_at: datetime | None = None  # of the present step, if the run is traced
    begun: dict[str, int] = Field(
        default_factory=dict
    )  # visits begun, by call, `parallel` and `for_each`
    entry_noted: bool = True
    visits: dict[str, Visits] = Field(default_factory=dict)  # of steps that have a limit
    # Steps that failed with some of their work done. A way back continues that visit.
    unfinished: list[str] = Field(default_factory=list)
    # Steps at which it wrote, and which a version that it has since moved to lacks.
    dropped_writes: list[str] = Field(default_factory=list)
    # The last choice made since a person or a call was involved: what it read and decided.
    last_choice: dict[str, Any] = Field(default_factory=dict)
    call: CallProgress | None = None
    fan: FanProgress | None = None
    event_key: str = ""
    # By an event key's id, the id of the last broadcast that it heard.
    broadcasts: dict[str, int] = Field(default_factory=dict)
    # What now() gives in a visit that is under way or unfinished, once it has been asked.
    visit_times: dict[str, datetime] = Field(default_factory=dict)
    wait_seconds: float = 0  # of the present wait or timeout, if it was computed
    question: Question | None = None
    ending: Ending | None = None

    @property
    def in_flight(self) -> bool:
        return self.phase in (Phase.SENDING, Phase.LOOKING)


def on_end_cursor() -> Cursor:
    """Its path keeps its write apart from that of a step which is called on_end."""
    return Cursor(step=ON_END, scope=ON_END_SCOPE, path="end.")

"""Actions: the named things that a workflow can call. Each app registers its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from orchestration.core.errors import Invalid, summarise
from orchestration.core.outcomes import Outcome
from orchestration.core.util import exact_json
from orchestration.core.util.registry import Registry
from orchestration.core.util.values import MEGABYTE

MAX_TIMEOUT = timedelta(minutes=10)
MAX_RESULT_BYTES = 4 * MEGABYTE  # all that a run can hold


@dataclass(frozen=True)
class Request:
    action: str
    arguments: Mapping[str, Any]

    @property
    def target(self) -> str:
        """What its keys are unique within: its connection, or else its action."""
        return str(self.arguments.get("connection", self.action))


@dataclass(frozen=True)
class Invocation:
    """One attempt at an action. Unless it is `in_transaction`, it runs in a thread, in none."""

    arguments: Any  # an instance of the action's `arguments` model
    actor: Any  # the Actor on whose behalf it runs
    deadline: float  # on time.monotonic(); nothing may be sent after it
    idempotency_key: str = ""  # set for writes
    connection: Any = None  # the Connection named by the `connection` argument
    team: Any = None  # the Team that owns the work
    subject: Any = None  # the Subject that it is done for, such as a run
    traceparent: str = ""  # the header of that name, if the work is traced
    is_in_doubt: bool = False  # an earlier send of this write may have been applied
    step: str = ""  # that makes the call, such as "“pay” in refund"
    is_personal: bool = False  # the result is for the actor, and not for all who see `team`


def never(arguments: Mapping[str, Any]) -> bool:
    """The `writes` of an action that only reads."""
    return False


def as_json_document(text: str) -> str:
    """The `body_escape` of JSON. If a body is written as an object or a list, data between quotes
    is escaped, and data elsewhere becomes one whole value. Any other text is left as it is."""
    return exact_json.escape(text)


@dataclass(frozen=True)
class Action:
    name: str
    description: str
    arguments: type[BaseModel]
    perform: Callable[[Invocation], Outcome]
    permission: str
    # For an app's own use. No workflow can name it.
    internal: bool = False
    # It only changes our own database. It commits with its step, so it is never in doubt.
    in_transaction: bool = False
    # Given the arguments as written, so that the checker and the engine agree.
    writes: Callable[[Mapping[str, Any]], bool] = lambda arguments: True
    # Arguments that may hold no {{ }}, because data must not choose them.
    literal: frozenset[str] = frozenset()
    # How filled-in data is escaped, by argument.
    escapes: Mapping[str, Callable[[str], str]] = field(default_factory=dict)
    # The connection that it always uses, for one that takes no `connection` argument.
    connection: str = ""
    # If false, an open breaker fails the call, so that someone who waits gets a fallback's answer.
    waits_out_outages: bool = True
    # Whether the planner may call it, and the reads that it tries when this read fails.
    is_tool: bool = True
    alternatives: Callable[[Mapping[str, Any]], Sequence[Request]] = lambda arguments: ()
    # How data is escaped in a `body` that is written as text, given the other arguments.
    body_escape: Callable[[Mapping[str, Any]], Callable[[str], str] | None] = lambda arguments: None
    # Its result depends on its arguments alone and it changes nothing, so a simulation runs it.
    is_pure: bool = False
    # Its calls at once, over all workers, since each may hold a database session. None is for an
    # action that uses no session, whose calls count towards its connection's limit.
    max_in_flight: int | None = 20
    # It only changes our own database, so a restore takes that back. `in_transaction` implies it.
    is_local: bool = False
    # It always ends by its deadline, so nothing needs to watch it.
    is_bounded: bool = False
    # The kind of connection that it needs: http, mail or sql. Empty is any.
    connection_kind: str = ""
    # Given its connection, whether a resend under the same key is sure to be applied only once.
    is_idempotent: Callable[[Any], bool] = lambda connection: False
    # Adds saved settings to checked arguments, in the step's transaction. It names the connection.
    complete: Callable[[Any], tuple[BaseModel, str]] | None = None
    # Of `escapes`, those into which blank text may be filled.
    may_be_blank: frozenset[str] = frozenset()
    # Given the arguments, a result for simulations. The checker expects the same fields.
    sample: Callable[[Mapping[str, Any]], Any] | None = None
    # Given the arguments, a few words for diagrams and the history.
    summary: Callable[[Mapping[str, Any]], str] | None = None
    # Its result is a language model's, which should be tested before a write uses it.
    asks_a_model: bool = False
    # An app that registers the same name replaces it, since that app may have had the name first.
    gives_way: bool = False

    @property
    def argument_fields(self) -> dict[str, FieldInfo]:
        """By the names under which they are written."""
        return {each.alias or name: each for name, each in self.arguments.model_fields.items()}

    def check(self, arguments: Mapping[str, Any]) -> BaseModel:
        try:
            return self.arguments.model_validate(arguments)
        except ValidationError as error:
            detail = f"The arguments of {self.name} are wrong. {summarise(error)}"
            raise Invalid("bad_arguments", detail) from error


_every = Registry[Action]("action")
_public: dict[str, Action] = {}


def register(action: Action) -> None:
    if action.name in _every and _every[action.name].gives_way and not action.gives_way:
        del _every[action.name], _public[action.name]
    _every.add(action.name, action)
    if not action.internal:
        _public[action.name] = action


def registered() -> Mapping[str, Action]:
    """Those that a workflow can call."""
    return _public


def every() -> Iterable[Action]:
    """With those that are internal."""
    return _every.values()


def named(name: str) -> Action:
    return _every[name]

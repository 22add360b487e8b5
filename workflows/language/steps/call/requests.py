"""The settings of a `call` step, and filling a run's data into its requests, key and undo."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from orchestration.core import actions
from orchestration.core.errors import Invalid
from orchestration.core.outbound import http_arguments
from orchestration.core.outbound.openapi.arguments import speaks_http
from orchestration.core.outbound.openapi.operations import Operation, as_http
from orchestration.core.outcomes import Blame, outage_title
from orchestration.core.queue.retry import RetryPolicy
from orchestration.core.util import exact_json
from orchestration.core.util.values import fit_key, size_exceeds
from workflows.language.conditions import Condition
from workflows.language.definition import CHILD_RUN, DEFAULT_TIMEOUT, Body
from workflows.language.expressions.values import Unknown
from workflows.language.paths import MISSING, lookup, split
from workflows.language.state.commands import Send, Undo
from workflows.language.state.cursor import (
    CallProgress,
    Cursor,
    PagesProgress,
    Phase,
    Problem,
    Question,
)
from workflows.language.state.position import MAX_DATA_BYTES, Position
from workflows.language.state.questions import doubt_title, place_of, values_at
from workflows.language.steps.base import Fallible
from workflows.language.steps.call import pages
from workflows.language.steps.call.pages import Pages
from workflows.language.templates import paths_in, sole_expression


@dataclass(frozen=True, kw_only=True)
class Request:
    """An action and its arguments, with `{{ }}` not yet filled in."""

    action: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    expect: Condition | None = None
    pages: Pages | None = None
    operation: Operation | None = None  # of an `api` call

    @property
    def writes(self) -> bool:
        if self.operation:
            return http_arguments.is_write({**self.arguments, "method": self.operation.method})
        return not self.pages and actions.registered()[self.action].writes(self.arguments)

    @property
    def is_http(self) -> bool:
        return speaks_http(actions.registered().get(self.action))

    @property
    def summary(self) -> str:
        action = actions.registered().get(self.action)
        return action.summary(self.arguments) if action and action.summary else self.action

    @property
    def sample(self) -> Any:
        """A result for a simulation whose script gives none."""
        if self.pages:
            return pages.SAMPLE
        action = actions.registered()[self.action]
        sample = action.sample(self.arguments) if action.sample else {}
        if self.operation and not self.arguments.get("save"):
            return sample | {"status": self.operation.status, "body": self.operation.example}
        return sample

    def filled(
        self, render: Callable[..., Any], read: PagesProgress | None = None
    ) -> actions.Request:
        """An `api` call becomes the `http` request that it stands for. `read` is for `pages`."""
        action, written = actions.registered()[self.action], self.arguments
        has_text_body = isinstance(body := written.get("body"), str) and not sole_expression(body)
        later = {*action.escapes, *(["body"] if has_text_body else [])}
        arguments = render({name: value for name, value in written.items() if name not in later})
        for name in action.escapes.keys() & written.keys():
            # A blank id would aim a request at a whole collection.
            no_blanks = name not in action.may_be_blank
            arguments[name] = render(
                written[name], escape=action.escapes[name], no_blanks=no_blanks
            )
        if has_text_body and "body" not in arguments:
            stated = self.operation and {"headers": {"Content-Type": self.operation.media_type}}
            arguments["body"] = render(body, escape=action.body_escape(stated or arguments))
        # A value that is named many times costs nothing until it is written out.
        if size_exceeds(arguments, MAX_DATA_BYTES):
            raise Invalid("too_large", "Its filled-in arguments would pass the limit of 4 MB.")
        if self.operation:
            try:
                action, arguments = actions.named("http"), as_http(self.operation, arguments)
            except Invalid as refusal:
                raise Unknown(refusal.detail, paths=paths_in(dict(written))) from None
        return actions.Request(action.name, pages.for_page(arguments, read))

    @property
    def connection(self) -> str:
        return str(self.arguments.get("connection", ""))


@dataclass(frozen=True, kw_only=True)
class Verify:
    request: Request
    found: Condition
    after: timedelta


@dataclass(frozen=True, kw_only=True)
class CallSettings(Fallible):
    """The fields of a `call` step."""

    request: Request
    fallbacks: tuple[Request, ...] = ()
    timeout: timedelta = DEFAULT_TIMEOUT
    retry: RetryPolicy = field(default_factory=RetryPolicy)
    key: str | None = None
    idempotent: bool = False
    verify: Verify | None = None
    child_deadline: timedelta | None = None
    undo: Body | None = None  # of one call

    def inner_bodies(self) -> list[Body]:
        return [self.undo] if self.undo else []


def candidates(step: CallSettings) -> tuple[Request, ...]:
    return (step.request, *step.fallbacks)


def fill(at: Position, step: CallSettings, progress: CallProgress, *, looking: bool) -> Send:
    """Raises Unknown before the write, rather than after it, if `verify` would lack any."""
    request = candidates(step)[progress.candidate]
    filled = request.filled(at.render, None if looking else progress.pages)
    if step.verify and not progress.candidate:
        look = step.verify.request.filled(at.render, progress.pages if looking else None)
        if looking:
            return Send(look, step.timeout)
    if not request.writes:
        return Send(filled, step.timeout)
    writes = [
        filled if each is request else _filled_if_possible(at, each)
        for each in candidates(step)
        if each.writes
    ]
    key, float_key = _keys(at, step, progress)
    return Send(filled, step.timeout, key, writes, float_key)


def describe(request: actions.Request) -> str:
    if request.action == CHILD_RUN:
        return f"a run of {request.arguments.get('name')}"
    summary = actions.named(request.action).summary
    what = summary(request.arguments) if summary else request.action
    return f"{what} on {request.target}" if summary else what


def _filled_if_possible(at: Position, request: Request) -> actions.Request:
    try:
        return request.filled(at.render)
    except (Unknown, Invalid):
        return actions.Request(request.action, request.arguments)


def _keys(at: Position, step: CallSettings, progress: CallProgress) -> tuple[str, str | None]:
    """The write's key, and its spelling with floats if the ledger has yet to be asked for that."""
    if progress.earlier_key:
        return progress.earlier_key, None
    if step.key is None:
        return f"{at.lineage}, {at.first_name} (visit {at.cursor.path}{progress.visit})", None
    # A blank id would give many items one key.
    key, float_key = (
        fit_key(at.render(step.key, escape=str, spell=spell, no_blanks=True))
        for spell in (exact_json.as_key, _with_floats)
    )
    if progress.uses_float_key is None and progress.sent_at is None:
        return key, None if float_key == key else float_key
    return key if progress.uses_float_key is False else float_key, None


def _with_floats(value: Any) -> str:
    """Older rows of the ledger spell a key's numbers this way: 20.0, or 3.127e-05."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def key_conflict(at: Position, request: Request, key: str, other: str) -> Question:
    paths = list(paths_in(dict(request.arguments)))
    return Question(
        problem=Problem.KEY_CONFLICT,
        cause=f"The key “{key}” was already used by {other} for a different request. "
        "Nothing was sent.",
        evidence={"values": values_at(at, paths), "facts": {"Key": key, "First used by": other}},
        group_title=f"Runs reuse a key at {place_of(at)}",
        paths=paths,
        resume_at=Phase.SEND,
    )


def call_trouble(
    at: Position, problem: Problem, request: Request, progress: CallProgress, send: Send
) -> Question:
    error, target = progress.last_error, send.request.target
    keyed = send.key is not None and isinstance(at.step, CallSettings) and at.step.key is not None
    step = f"The step “{at.cursor.step}”" + (f", for {send.key}," if keyed else "")
    if problem is Problem.UNKNOWN_OUTCOME:
        cause = f"{step} sent a write to {target}, and it may have gone through. {error}."
        title = doubt_title(target)
    elif progress.correction:
        cause = f"{step} failed again after its one review. {error}."
        title = f"{place_of(at)} failed again after a review"
    else:
        cause = f"{step} failed. {error}."
        title = f"{place_of(at)} is failing for some items"
    if progress.blame in (Blame.SERVICE, Blame.CREDIT) and request.connection:
        title = outage_title(request.connection)
    paths = list(paths_in(dict(request.arguments)))
    facts = {"Request": describe(send.request)}
    if progress.correction:
        facts["Correction"] = progress.correction
    evidence: dict[str, Any] = {
        "attempts": progress.log,
        "values": values_at(at, paths),
        "facts": facts,
    }
    if keyed:
        evidence["write"] = {"connection": target, "key": send.key}
    return Question(problem=problem, cause=cause, evidence=evidence, group_title=title, paths=paths)


def prepare_undo(
    at: Position, step: CallSettings, write: tuple[str, str] | None, *, in_case: bool = False
) -> None:
    assert step.undo is not None
    undo = step.undo.steps[step.undo.start]
    assert isinstance(undo, CallSettings) and at.cursor.call is not None
    cursor = Cursor(
        step=undo.id,
        scope=step.undo.scope,
        label=at.cursor.label,
        owner=step.owner or at.cursor.owner,
        path=f"{at.cursor.path}{at.cursor.call.visit}.",
        in_case=in_case,
    )
    at.undos.append(Undo(cursor, _snapshot(at.data, paths_read(undo)), write))


def paths_read(undo: CallSettings) -> list[str]:
    requests = [undo.request, *([undo.verify.request] if undo.verify else [])]
    found = undo.verify.found if undo.verify else None
    conditions = [undo.request.expect, found, *(each.pages for each in requests)]
    return [
        *paths_in([dict(request.arguments) for request in requests]),
        *(path for condition in conditions if condition for path in condition.paths),
    ]


def _snapshot(data: Mapping[str, Any], paths: Sequence[str]) -> dict[str, Any]:
    """Only what those paths read. A list's items are kept under their numbers."""
    kept: dict[str, Any] = {"input": {}, "vars": {}, "steps": {}}
    if "item" in data:
        kept["item"] = {}
    places = {tuple(map(str, split(path))): lookup(data, path) for path in paths}
    for place, value in places.items():
        inside_another = any(place[:length] in places for length in range(1, len(place)))
        if value is not MISSING and place[0] != "run" and not inside_another:
            holder = kept
            for segment in place[:-1]:
                holder = holder.setdefault(segment, {})
            holder[place[-1]] = value
    return kept

"""Checker rules on what a file names: actions, their arguments, teams and connections."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from orchestration.core import actions
from orchestration.core.outbound.openapi.arguments import is_api, speaks_http
from orchestration.core.outbound.openapi.operations import Apis, unknown_apis
from orchestration.core.outbound.sql import statements
from orchestration.core.util.words import describe
from workflows.checker.operations import check_operation
from workflows.checker.recovery import is_write
from workflows.language.definition import CHILD_RUN
from workflows.language.outline import Mention, Outline, RequestOutline, StepOutline
from workflows.language.paths import Location
from workflows.language.spelling import code, listed
from workflows.language.templates import has_placeholder, texts_in

_CREATING = {
    "variable": "Set it with `opsconsole variable set {} VALUE`.",
    "team": "Create it with `opsconsole team add {} --member USER`.",
    "connection": "Create it with `opsconsole connection add {} --url URL`.",
    "workflow": "Publish {} first.",
}


@dataclass(frozen=True, kw_only=True)
class Site:
    teams: Collection[str] = ()
    connections: Collection[str] = ()
    workflows: Collection[str] = ()
    webhooks: Mapping[str, str] = field(default_factory=dict)  # and its workflow, unless hidden
    former_names: Mapping[str, str] = field(default_factory=dict)  # and what each is called now
    settings: Mapping[str, Any] = field(default_factory=dict)  # each `Connection`, by name
    apis: Apis = unknown_apis
    has_model: bool = True
    variables: Collection[str] = ()

    def connections_for(self, action: actions.Action) -> list[str]:
        return [name for name in self.connections if self._fits(name, action)]

    def _fits(self, name: str, action: actions.Action) -> bool:
        return name not in self.settings or action.connection_kind in ("", self.settings[name].type)

    def check(self, outline: Outline) -> None:
        for team in outline.teams:
            _require(outline, "team", team, self.teams)
        for each in outline.references:
            if found := re.match(r"env\.(\w+)|env\[.(.*?).\]", each.text):
                name = Mention(found[1] or found[2], each.at, each.step)
                _require(outline, "variable", name, self.variables)
        for step, request in outline.requests():
            self._check_request(outline, request)
            if action := actions.registered().get(request.action.text):
                self._check_set_up(outline, step, request, action)
        for hook in outline.webhooks:
            if (holder := self.webhooks.get(hook.text, outline.name)) != outline.name:
                message = f"The webhook {code(hook.text)} belongs to the workflow {code(holder)}."
                fix = f"Use another name, or rename that workflow with `--rename-from {holder}`."
                if not holder:
                    message, fix = f"The webhook {code(hook.text)} is taken.", "Use another name."
                outline.report("invalid", message, fix, at=hook.at, step=None)

    def _check_request(self, outline: Outline, request: RequestOutline) -> None:
        named = [("connection", "connection", self.connections)]
        if request.action.text == CHILD_RUN:
            named.append(("name", "workflow", [*self.workflows, outline.name or ""]))
        elif request.action.text in ("notify", "task.open"):
            named.append(("team", "team", self.teams))
        action = actions.registered().get(request.action.text)
        if action and action.connection:
            own = Mention(action.connection, request.action.at, request.action.step)
            _require(outline, "connection", own, self.connections)
        for argument, kind, known in named:
            name = (request.arguments or {}).get(argument)
            if isinstance(name, str) and "{{" not in name:
                mention = Mention(name, request.locate((argument,)), request.action.step)
                if kind == "workflow" and name in self.former_names and name != outline.name:
                    self._warn_of_rename(outline, mention)
                else:
                    _require(outline, kind, mention, known)

    def _check_set_up(
        self, outline: Outline, step: StepOutline, request: RequestOutline, action: actions.Action
    ) -> None:
        name, named = str((request.arguments or {}).get("connection")), request.action
        if not self._fits(name, action):
            kind = self.settings[name].type.label
            message = f"{code(action.name)} cannot use {code(name)}, which is {kind}."
            fitting = self.connections_for(action)
            fix = f"Use {listed(fitting)}." if fitting else _CREATING["connection"].format("NAME")
            outline.report(
                "wrong-connection",
                message,
                fix,
                at=request.locate(("connection",)),
                step=named.step,
            )
        elif name in self.settings and request.role == "call":
            step.idempotent |= action.is_idempotent(self.settings[name])
        if action.asks_a_model and not self.has_model:
            message = "No language model is set up, so this call would fail."
            fix = "Choose one with `opsconsole model set`."
            outline.report(
                "no-model", message, fix, at=named.at, step=named.step, severity="warning"
            )

    def _warn_of_rename(self, outline: Outline, name: Mention) -> None:
        now = code(self.former_names[name.text])
        message = f"The workflow {code(name.text)} is now called {now}. This call still reaches it."
        outline.report(
            "renamed-workflow",
            message,
            f"Write {now}.",
            at=name.at,
            step=name.step,
            severity="warning",
        )


def _require(outline: Outline, kind: str, name: Mention, known: Collection[str]) -> None:
    if name.text not in known:
        fix = outline.speller.advice(name.text, known, _CREATING[kind].format(name.text))
        message = f"There is no {kind} {code(name.text)}."
        outline.report(f"unknown-{kind}", message, fix, at=name.at, step=name.step)


def check_request(outline: Outline, request: RequestOutline) -> None:
    named, known = request.action, actions.registered()
    if named.text not in known:
        choice = f"Use {listed(sorted(known))}." if known else "Install the app that provides it."
        fix = outline.speller.advice(named.text, known, choice)
        message = f"There is no action {code(named.text)}."
        outline.report("invalid", message, fix, at=named.at, step=named.step)
    elif request.arguments is not None:
        faults = _faults(outline, known[named.text], request.arguments)
        for path, (message, fix) in faults.items():
            outline.report("invalid", message, fix, at=request.locate(path), step=named.step)
        if request.role == "verify" and not faults and is_write(request):
            outline.report(
                "invalid",
                "`verify` must only look, but this call writes.",
                "Use a read, such as GET. Mark a POST that changes nothing with `read: true`.",
                at=request.at,
                step=named.step,
            )
        for path, message, fix in () if faults else _conflicts(known[named.text], request):
            outline.report("invalid", message, fix, at=request.locate(path), step=named.step)
        if is_api(known[named.text]):
            check_operation(outline, request)


def _conflicts(
    action: actions.Action, request: RequestOutline
) -> Iterator[tuple[Location, str, str]]:
    """Between arguments that are each well formed. pydantic cannot judge them beside a `{{ }}`."""
    arguments, writes = request.arguments or {}, is_write(request)
    advice = "Mark a POST that changes nothing with `read: true`."
    if request.is_paged and writes:
        yield ("pages",), "Only a read can have `pages`, but this call writes.", advice
    if request.role == "poll" and (writes or action.in_transaction):
        yield (), "A poll must only read, but this call writes.", advice
    if issubclass(action.arguments, statements.Execute):
        names, given = statements.read(str(arguments.get("sql"))).names, arguments.get("params", {})
        for name in names if isinstance(given, dict) else ():
            if name not in given:
                yield ("params",), f"The statement has :{name}, which `params` lacks.", "Add it."
    if not speaks_http(action):
        return
    if (
        len(
            bodies := [
                name for name in ("body", "form", "multipart") if arguments.get(name) is not None
            ]
        )
        > 1
    ):
        yield (bodies[1],), f"A request cannot have {listed(bodies, 'and')}.", "Keep one."
    if "url" in arguments and "path" in arguments:
        yield ("url",), "`url` takes the place of `path`.", "Keep one."
    if request.is_paged and arguments.get("save"):
        yield ("save",), "A page that is saved as a file has no items.", "Remove `save`."
    accepted = arguments.get("accept") or []
    if writes and any(
        int(each) >= 500 for each in (accepted if isinstance(accepted, list) else [accepted])
    ):
        message = "A write cannot `accept` a 5xx, after which its outcome is unknown."
        yield ("accept",), message, "Use `verify` or `idempotent` to settle it."


def _faults(
    outline: Outline, action: actions.Action, arguments: Mapping[str, Any]
) -> dict[Location, tuple[str, str]]:
    """A message and a fix for each argument at fault."""
    chosen_by_data = [name for name in sorted(action.literal) if any(texts_in(arguments.get(name)))]
    faults: dict[Location, tuple[str, str]] = {
        (name,): (
            f"{code(name)} cannot hold {{{{ }}}}: a run's data must not choose it.",
            "Write the value out. To choose between several, branch with `if` or `switch`.",
        )
        for name in chosen_by_data
    }
    errors = _validation_errors(action, arguments, chosen_by_data)
    # A choice of types fails once for each type. The one that got furthest says the most.
    outer = {path[:length] for path in errors for length in range(len(path))}
    meant: set[Location] = set()
    for path, error in errors.items():
        if error["type"] == "extra_forbidden" and len(path) == 1:
            names = action.argument_fields
            nearest = outline.speller.nearest(str(path[0]), names)
            choice = f"Remove it, or use {listed(names)}." if names else "Remove it."
            fix = f"Did you mean {code(nearest)}?" if nearest else choice
            faults[path] = (f"{code(path[0])} is not an argument of {code(action.name)}.", fix)
            meant |= {(nearest,)} if nearest and nearest not in arguments else set()
        elif path not in outer:
            faults[path] = _explained(action, path, error)
    return {path: fault for path, fault in faults.items() if path not in meant}


def _validation_errors(
    action: actions.Action, arguments: Mapping[str, Any], skipped: Collection[str]
) -> dict[Location, ErrorDetails]:
    try:
        action.arguments.model_validate(arguments)
    except ValidationError as failure:
        errors: dict[Location, ErrorDetails] = {}
        for error in failure.errors(include_url=False):
            path, value = _written_at(arguments, error)
            # What a placeholder holds is known only when the run gets there.
            may_pass = (isinstance(value, str) or not path) and has_placeholder(value)
            if error["type"] == "extra_forbidden" or not (may_pass or {*path[:1]} & {*skipped}):
                errors.setdefault(path, error)
        return errors
    return {}


def _written_at(arguments: Mapping[str, Any], error: ErrorDetails) -> tuple[Location, Any]:
    """The error's place in the file, without the type names that pydantic puts in between."""
    path: Location = ()
    value: Any = arguments
    for part in error["loc"]:
        in_list = isinstance(value, list) and isinstance(part, int) and part < len(value)
        if in_list or (isinstance(value, Mapping) and part in value):
            path, value = (*path, part), value[part]
    return ((*path, error["loc"][-1]), None) if error["type"] == "missing" else (path, value)


def _explained(action: actions.Action, path: Location, error: ErrorDetails) -> tuple[str, str]:
    name = code(".".join(map(str, path)) or "with")
    if error["type"] == "missing":
        return f"{code(action.name)} needs {name}.", f"Add {name} under `with`."
    if error["type"] == "extra_forbidden":
        return f"{name} is not something that {code(action.name)} accepts.", "Remove it."
    wanted = error["msg"].removeprefix("Value error, ").rstrip(".")
    if wanted.startswith("Input should "):
        advice = wanted.replace("Input", "It", 1).replace("valid dictionary", "mapping")
        return f"{name} cannot be {describe(error['input'])}.", f"{advice}."
    return f"{name} is not accepted: {wanted}.", f"Correct or remove {name}."

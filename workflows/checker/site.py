"""Rules on names that must exist where a workflow is published."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from orchestration.core import actions
from workflows.language.definition import CHILD_RUN
from workflows.language.outline import Mention, Outline, RequestOutline
from workflows.language.spelling import code

_CREATING = {
    "team": "Create it with `opsconsole team add {} --member USER`.",
    "connection": "Create it with `opsconsole connection add {} --url URL`.",
    "workflow": "Publish {} first.",
}


@dataclass(frozen=True, kw_only=True)
class Site:
    teams: Collection[str] = ()
    connections: Collection[str] = ()
    workflows: Collection[str] = ()
    webhooks: Mapping[str, str] = field(default_factory=dict)  # and the workflow that has each
    former_names: Mapping[str, str] = field(default_factory=dict)  # and what each is called now

    def check(self, outline: Outline) -> None:
        for team in outline.teams:
            _require(outline, "team", team, self.teams)
        for _, step in outline.places.values():
            for request in step.requests:
                self._check_request(outline, request)
        for hook in outline.webhooks:
            if (holder := self.webhooks.get(hook.text, outline.name)) != outline.name:
                message = f"The webhook {code(hook.text)} belongs to the workflow {code(holder)}."
                fix = f"Use another name, or rename that workflow with `--rename-from {holder}`."
                outline.report("invalid", message, fix, at=hook.at, step=None)

    def _check_request(self, outline: Outline, request: RequestOutline) -> None:
        named = [("connection", "connection", self.connections)]
        if request.action.text == CHILD_RUN:
            named.append(("name", "workflow", [*self.workflows, outline.name or ""]))
        elif request.action.text == "notify":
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

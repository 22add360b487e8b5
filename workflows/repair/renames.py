"""Applies a `map` of renamed steps to the names that a run has stored."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from orchestration.core.errors import Invalid
from orchestration.core.util.words import name_some
from workflows.language.definition import Place, Workflow, renamed_scope
from workflows.language.steps.call.pages import PAGE_MARK

MOST = 200
_UNDO = ".undo"


def require_map(given: Any) -> dict[str, str]:
    if not (isinstance(given, dict) and all(isinstance(each, str) for each in given.values())):
        raise Invalid("bad_map", 'map gives each old step\'s new name, like {"packed": "boxed"}.')
    names = [each for each in given.values() if each]
    if len(given) > MOST or len({*names}) < len(names):
        raise Invalid("bad_map", f"map names at most {MOST} steps, and no two with one new name.")
    return {old: new for old, new in given.items() if old != new}


def ids_of(workflow: Workflow) -> set[str]:
    return {step.id for _, step in workflow.every_step()}


@dataclass(frozen=True)
class Renames:
    """A name is renamed in every body that has it."""

    new_by_old: Mapping[str, str]
    removed: Collection[str] = ()  # those that the map gives an empty name

    @classmethod
    def between(cls, old: Workflow, new: Workflow, given: Mapping[str, str]) -> "Renames":
        """Names that the old version lacks are left out, since they may be for another one."""
        old_ids, new_ids = ids_of(old), ids_of(new)
        own = {name: renamed for name, renamed in given.items() if name in old_ids and renamed}
        if absent := [each for each in own.values() if each not in new_ids]:
            raise Invalid("bad_map", f"The new version has no step {name_some(absent, 3)}.")
        if taken := [each for each in own.values() if each in old_ids and each not in own]:
            detail = f"Both versions have a step “{taken[0]}”. `map` renames steps, and skips none."
            raise Invalid("bad_map", detail)
        return cls(own, [name for name in given if not given[name]])

    def step(self, name: str) -> str:
        if name.endswith(_UNDO) and (renamed := self.new_by_old.get(name.removesuffix(_UNDO))):
            return f"{renamed[:95]}{_UNDO}"
        return self.new_by_old.get(name, name)

    def scope(self, scope: str) -> str:
        return renamed_scope(scope, self.new_by_old)

    def place(self, place: Place) -> Place:
        return self.scope(place[0]), self.step(place[1])

    def keys(self, by_step: Mapping[str, Any]) -> dict[str, Any]:
        """Of results, among which are the pages of a list that is being read."""
        parts = ((name.partition(PAGE_MARK), each) for name, each in by_step.items())
        return {self.step(step) + mark + page: each for (step, mark, page), each in parts}

    def fan(self, fan: str) -> str:
        step, mark, visit = fan.rpartition("#")
        return self.step(step) + mark + visit if mark else fan

    def cursor(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        cursor = {**stored}
        for name in cursor.keys() & {"begun", "visits", "visit_times"}:
            cursor[name] = self.keys(cursor[name])
        if "unfinished" in cursor:
            cursor["unfinished"] = [self.step(each) for each in cursor["unfinished"]]
        if "step" in cursor:
            cursor["scope"], cursor["step"] = self.place((cursor.get("scope", ""), cursor["step"]))
        if question := cursor.get("question"):
            cursor["question"] = question | {"step": self.step(question.get("step", ""))}
        return cursor

    def first_names(self, before: Mapping[str, str], new: Workflow, version: int) -> dict[str, str]:
        """A new step that takes a name which another has given up must not get its keys."""
        kept = {
            name: first for name, first in before.items() if name not in self.new_by_old.values()
        }
        found = {self.step(name): kept.get(name, name) for name in {*kept, *self.new_by_old}}
        found |= {self.step(name): before[name] for name in self.new_by_old if name in before}
        taken = ids_of(new) & set(found.values()) - found.keys()
        return found | {name: f"{name} of version {version}" for name in taken}

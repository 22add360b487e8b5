"""Another tool's workflow, reduced to what the checker's rules need."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from workflows.checker.graph import Graph, Node
from workflows.foreign.comparisons import Condition
from workflows.language.outline import Exit


@dataclass(frozen=True)
class Fault:
    code: str
    message: str
    fix: str
    excuse: str = ""  # why it may be harmless, which makes it a warning
    steps: tuple[str, ...] = ()


@dataclass(kw_only=True)
class Way:
    label: str = ""
    target: str | None  # None where an output is not wired
    condition: Condition | None = None
    is_default: bool = False
    on_failure: bool = False
    runs_out: bool = False  # it is taken only so often, as a batch loop's is


@dataclass(frozen=True)
class Write:
    """What a second sending would do again."""

    what: str
    doubt: str = ""  # why it may be no write at all

    @property
    def risk(self) -> str:
        return f"so after a timeout {self.what} can happen twice"


@dataclass(kw_only=True, eq=False)
class Step:
    name: str  # as findings give it
    title: str
    kind: str  # in the tool's own words
    line: int
    look: str = "call"  # the kind of our own that it is drawn like
    summary: str = ""
    notes: str = ""  # where a finding can be accepted
    outcome: str | None = None
    ends: bool = False
    is_unclear: bool = False  # some of its ways on could not be read
    is_off: bool = False
    ways: list[Way] = field(default_factory=list)
    bodies: list["Flow"] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)  # each counter that it steps, by 1 or -1
    awaits: str = ""  # such as "a person"
    write: Write | None = None
    faults: list[Fault] = field(default_factory=list)

    def fault(self, code: str, message: str, fix: str, excuse: str = "") -> None:
        self.faults.append(Fault(code, message, fix, excuse))


@dataclass(kw_only=True, eq=False)
class Flow:
    """Steps that can lead to one another. Its graph is for use once they are all there."""

    title: str
    line: int = 1
    starts: list[str] = field(default_factory=list)
    steps: dict[str, Step] = field(default_factory=dict)
    is_timed: bool = False  # a timer ends it, whatever it is doing
    excuse: str = ""  # for every loop in it
    faults: list[Fault] = field(default_factory=list)

    def inwards(self) -> Iterator["Flow"]:
        yield self
        for step in self.steps.values():
            for body in step.bodies:
                yield from body.inwards()

    @cached_property
    def graph(self) -> Graph:
        """It has no start, so that every step is judged."""
        return Graph(None, {name: _node(step) for name, step in self.steps.items()})

    @cached_property
    def reached(self) -> set[str]:
        return self.onward_from(self.starts)

    def onward_from(self, names: list[str], *, avoiding: frozenset[str] = frozenset()) -> set[str]:
        """These steps, and all that they lead to."""
        found, pending = set[str](), list(names)
        while pending:
            name = pending.pop()
            if name in self.steps and name not in found and name not in avoiding:
                found.add(name)
                pending += [way.target for way in self.steps[name].ways if way.target]
        return found

    def loop_of(self, name: str) -> frozenset[str]:
        """The steps that share a cycle with this one. Empty if it is on none."""
        part = self.graph.part_of[name]
        return part if len(part) > 1 or self.graph.flow.has_edge(name, name) else frozenset()


def exits_of(step: Step, ways: list[Way]) -> tuple[Exit, ...]:
    return tuple(Exit(way.label, way.target, step.line) for way in ways if way.target is not None)


def _node(step: Step) -> Node:
    return Node(
        name=step.name,
        line=step.line,
        exits=exits_of(step, step.ways),
        ends=step.ends,
        asks_a_person=bool(step.awaits),
        waits=step.look == "wait",
        incomplete=step.is_unclear or not (step.ends or step.ways),
    )


@dataclass(frozen=True)
class Tool:
    """The words for the rules that all the tools share."""

    name: str
    notes: str  # where a finding is accepted
    bound_a_loop: str
    guard_a_write: str
    reach_an_end: str = ""  # empty where any step can be the last


@dataclass(frozen=True)
class Reading:
    tool: Tool
    flows: list[Flow]


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def mappings(value: Any) -> list[dict[str, Any]]:
    return [each for each in items(value) if isinstance(each, dict)]


def text(value: Any) -> str:
    return "" if value is None or isinstance(value, dict | list) else str(value)


def whole(value: Any) -> int | None:
    """3, 3.2 and "3" are all 3."""
    digits = text(value).partition(".")[0]
    is_whole = digits.removeprefix("-").isdecimal() and len(digits) < 10
    return int(digits) if is_whole else None

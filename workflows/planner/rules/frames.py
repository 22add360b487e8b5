"""Groups the words of a question into the things it asks about, and collects the plan's steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

from orchestration.core import record_actions
from workflows.planner.rules.scanner import Token
from workflows.planner.rules.times import NOW
from workflows.planner.steps import MAX_STEPS, TOO_LONG, CannotPlan, Step, value_of
from workflows.planner.tools.calculate import CALCULATE
from workflows.planner.wording import is_korean

Slot = list[Token]  # the alternatives at one place, such as “yesterday and today”
Frame = list[Slot]
_SINGLE = ("subject", "period", "place", "name", "measure", "limit")


def frames_of(tokens: Sequence[Token], earlier: Sequence[Frame]) -> list[Frame]:
    """`earlier` are those of the clause before, which this one may go on from."""
    frames: list[Frame] = []
    for joint, piece in _pieces(tokens):
        if frames and (merged := _merged(frames[-1], piece, joint)):
            frames[-1] = merged
        else:
            frames.append(piece)
    if not frames:
        return list(earlier)
    _share_the_period(frames, tokens)
    sources = [frame for frame in frames if _has(frame, "subject", "implied")]
    if not sources:
        return [_completed(frame, source) for frame in frames for source in earlier] or frames
    source = sources[0]
    for at, frame in enumerate(frames):
        is_weather = _has(frame, "place") or any(t.value == "weather" for s in frame for t in s)
        if not _has(frame, "subject", "implied") or (is_weather and _has(source, "place")):
            frames[at] = _completed(frame, source)
        source = frames[at]
    return frames


def combinations(frame: Frame) -> Iterator[tuple[Token, ...]]:
    """With the period changing fastest, so that those to compare stand together."""
    slots = [list({token[:2]: token for token in slot}.values()) for slot in frame]
    if prod(map(len, slots)) > MAX_STEPS:
        raise CannotPlan(TOO_LONG)
    return product(*sorted(slots, key=lambda slot: slot[0].kind == "period"))


def _pieces(tokens: Sequence[Token]) -> Iterator[tuple[str, Frame]]:
    joint, piece = "", Frame()
    for token in tokens:
        last = piece[-1][-1] if piece else None
        if token.kind == "joint":
            if piece:
                yield joint, piece
            joint, piece = token.value, []
        elif last and last.kind == token.kind in ("period", "place") and is_korean(token.text):
            piece[-1].append(token)  # Korean lists things with no joint
        elif not (
            token.kind == "subject" and [token.value] in [[t.value for t in s] for s in piece]
        ):
            piece.append([token])
    if piece:
        yield joint, piece


def _kinds(frame: Frame) -> list[str]:
    """“Now” gives way to any other period, so it takes no place of its own."""
    return [slot[0].kind for slot in frame if [each.value for each in slot] != [NOW]]


def _has(frame: Frame, *kinds: str) -> bool:
    return any(slot[0].kind in kinds for slot in frame)


def _merged(before: Frame, piece: Frame, joint: str) -> Frame | None:
    """The two as one, if the joint is only within a list, or is a comma that divides nothing."""
    if before[-1][0].kind == piece[0][0].kind:
        merged = [*before[:-1], before[-1] + piece[0], *piece[1:]]
    elif joint == "comma" and not set(_kinds(before)) & set(_kinds(piece)):
        merged = before + piece
    else:
        return None
    kinds = ["subject" if kind == "implied" else kind for kind in _kinds(merged)]
    return merged if all(kinds.count(kind) < 2 for kind in _SINGLE) and _fits(merged) else None


def _fits(frame: Frame) -> bool:
    """Whether each subject has each choice: “open incidents and runs” does not mean open runs."""
    tokens = [token for slot in frame for token in slot]
    kinds = [record_actions.KINDS.get(t.value) for t in tokens if t.kind == "subject"]
    return all(
        any(value in choices for choices in kind.choices.values() for value in token.value)
        for kind in kinds
        if kind
        for token in tokens
        if token.kind == "choice"
    )


def _share_the_period(frames: list[Frame], tokens: Sequence[Token]) -> None:
    """One that opens or closes the clause is about all of it."""
    meant = [token for token in tokens if token.kind != "joint"]
    for edge, frame in ((meant[-1], frames[-1]), (meant[0], frames[0])):
        slot = next((slot for slot in frame if edge in slot), None)
        if slot and edge.kind == "period":
            for other in frames:
                other += [] if _has(other, "period") else [slot]


def _completed(frame: Frame, source: Frame) -> Frame:
    own = {slot[0].kind for slot in frame}
    return [*(slot for slot in source if slot[0].kind not in own), *frame]


@dataclass
class Draft:
    steps: list[Step] = field(default_factory=list)
    after: list[str] = field(default_factory=list)  # what the next clause must follow
    # What “them” and “it” mean in the next clause.
    figures: list[str] = field(default_factory=list)
    latest: list[str] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)

    def add(self, tool: str, args: Mapping[str, Any], role: str = "") -> str:
        if len(self.steps) == MAX_STEPS:
            raise CannotPlan(TOO_LONG)
        step = Step(id=f"s{len(self.steps) + 1}", tool=tool, args=dict(args), role=role)
        step.after = [] if step.reads else list(self.after)
        self.steps.append(step)
        return step.id

    def once(self, tool: str, args: Mapping[str, Any]) -> str:
        """For a read, whose answer a second call would only repeat."""
        call = (tool, args, self.after)
        same = (step.id for step in self.steps if (step.tool, step.args, step.after) == call)
        return next(same, None) or self.add(tool, args)

    def calculate(self, expression: str, role: str = "") -> str:
        return self.add(CALCULATE.name, {"expression": expression}, role)

    def combine(self, role: str, ids: Sequence[str]) -> str:
        if len(ids) < 2:
            raise CannotPlan(f"A {role} takes two figures or more, and I found only one.")
        values = [value_of(each) for each in ids]
        listed, added = ", ".join(values), " + ".join(values)
        spread = (
            f"abs({values[0]} - {values[1]})" if len(ids) == 2 else f"max({listed}) - min({listed})"
        )
        average = f"round(({added}) / {len(ids)}, 2)"
        return self.calculate(
            {"difference": spread, "total": added, "average": average}[role], role
        )

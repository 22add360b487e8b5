"""Groups the words of a question into the things it asks about."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

from orchestration.core.records.kinds import KINDS
from workflows.planner.rules.filters import choice_in
from workflows.planner.rules.scanner import Token
from workflows.planner.rules.vocabulary import NOW
from workflows.planner.steps import MAX_STEPS, TOO_LONG, CannotPlan
from workflows.planner.wording import is_korean

Slot = list[Token]  # the alternatives at one place, such as “yesterday and today”
Frame = list[Slot]
_SINGLE = ("subject", "period", "place", "name", "limit")
_SAID_OF_EACH = {"usually", "money", "measure", "of"}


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
    sources = [frame for frame in frames if _names_a_kind(frame)]
    if not sources:
        return [_completed(frame, source) for frame in frames for source in earlier] or frames
    source = sources[0]
    for at, frame in enumerate(frames):
        is_weather = _has(frame, "place") or _says(frame, "kind") == {"weather"}
        if not _names_a_kind(frame) or (is_weather and _has(source, "place")):
            frames[at] = _completed(frame, source)
        elif not _has(frame, "measure", "of"):  # “the average time of runs, and of incidents”
            frame += [slot for slot in source if slot[0].kind in ("measure", "of")]
        source = frames[at]
    return frames


def combinations(frame: Frame) -> Iterator[tuple[Token, ...]]:
    """With the period changing fastest, so that those to compare stand together."""
    slots = [list({repr(token.value): token for token in slot}.values()) for slot in frame]
    if prod(map(len, slots)) > MAX_STEPS:
        raise CannotPlan(TOO_LONG)
    order = sorted(range(len(slots)), key=lambda at: slots[at][0].kind == "period")
    for chosen in product(*(slots[at] for at in order)):
        yield tuple(chosen[order.index(at)] for at in range(len(slots)))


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
        else:
            piece.append([token])
    if piece:
        yield joint, piece


def _roles(slot: Slot) -> set[tuple[str, str]]:
    """Each is a kind of token. Names of different things, such as “refund” and “acme”, differ."""
    names = {("name", each) for t in slot if t.kind == "name" for each in t.says("filter")}
    return names or {(slot[0].kind, "")}


def _taken(frame: Frame) -> list[tuple[str, str]]:
    """“Now” gives way to any other period, so it takes no place of its own."""
    return [role for slot in frame if [t.value for t in slot] != [NOW] for role in _roles(slot)]


def _has(frame: Frame, *kinds: str) -> bool:
    return any(slot[0].kind in kinds for slot in frame)


def _says(frame: Frame, key: str) -> set[str]:
    return {value for slot in frame for token in slot for value in token.says(key)}


def _names_a_kind(frame: Frame) -> bool:
    return any(token.is_noun for slot in frame for token in slot)


def _like(first: Token, token: Token) -> Token:
    """In “how much ABC and XYZ”, what was said of the first name goes for the next."""
    token = token._replace(lead=first.lead or token.lead)
    if token.kind != "name" or not first.says("filter") & token.says("filter"):
        return token
    shared = {key: first.value[0][key] for key in _SAID_OF_EACH & first.value[0].keys()}
    return token._replace(value=[shared | each for each in token.value])


def _merged(before: Frame, piece: Frame, joint: str) -> Frame | None:
    """The two as one, if the joint is only within a list, or is a comma that divides nothing."""
    if joint == "and" and piece[0][0].says("not") and not _roles(piece[0]) & set(_taken(before)):
        merged = before + piece  # “in EUR and not for acme” is one set of rows
    elif before[-1][0].kind == piece[0][0].kind != "bound":
        listed = before[-1] + [_like(before[-1][0], each) for each in piece[0]]
        merged = [*before[:-1], listed, *piece[1:]]
    elif (piece[0][0].kind == "bound" and joint != "plus") or (
        joint == "comma" and not set(_taken(before)) & set(_taken(piece))
    ):
        merged = before + piece
    else:
        return None
    single = [role for role in _taken(merged) if role[0] in _SINGLE]
    return merged if len(single) == len(set(single)) and _fits(merged) else None


def _fits(frame: Frame) -> bool:
    """Whether each subject has each choice: “open incidents and runs” does not mean open runs."""
    tokens = [token for slot in frame for token in slot]
    kinds = [KINDS.get(t.value[0]["kind"]) for t in tokens if t.kind == "subject"]
    wanted = _says([slot for slot in frame if slot[0].kind == "choice"], "choice")
    return all(choice_in(kind, each) for kind in kinds if kind for each in wanted)


def _share_the_period(frames: list[Frame], tokens: Sequence[Token]) -> None:
    """One that opens or closes the clause is about all of it."""
    meant = [token for token in tokens if token.kind != "joint"]
    for edge, frame in ((meant[-1], frames[-1]), (meant[0], frames[0])):
        slot = next((slot for slot in frame if edge in slot), None)
        if slot and edge.kind == "period":
            for other in frames:
                other += [] if _has(other, "period") else [slot]


def _completed(frame: Frame, source: Frame) -> Frame:
    own = {role for slot in frame for role in _roles(slot)}
    return [*(slot for slot in source if not _roles(slot) & own), *frame]

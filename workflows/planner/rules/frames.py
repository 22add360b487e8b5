"""Spells out a clause's lists: “failed runs today and yesterday” is two lists of words."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

from orchestration.core.records.kinds import KINDS
from workflows.planner.rules.filters import choice_in
from workflows.planner.rules.vocabulary import Word
from workflows.planner.steps import MAX_STEPS, TOO_LONG, CannotPlan
from workflows.planner.wording import is_korean

Frame = list[list[Word]]  # one thing that is asked about, with the alternatives at each place
_SINGLE = ("kind", "period", "place", "filter", "top")


def frames_of(words: Sequence[Word], earlier: Sequence[Frame]) -> list[Frame]:
    """`earlier` are those of the clause before, which this one may go on from."""
    frames: list[Frame] = []
    for joint, piece in _pieces(words):
        if frames and (merged := _merged(frames[-1], piece, joint)):
            frames[-1] = merged
        else:
            frames.append(piece)
    for edge in [frames[-1][-1], frames[0][0]] if frames else ():
        if edge[0].role == "period":  # one that opens or closes the clause is about all of it
            frames = [each if _says(each, "period") else [*each, edge] for each in frames]
    source = next(filter(_stands_alone, frames), None)
    if source is None:
        return [_completed(each, old) for each in frames or [[]] for old in earlier] or frames
    for at, frame in enumerate(frames):
        if _stands_alone(frame) and not (_says(source, "place") and _says(frame, "weather")):
            # Only the measure goes on, as in “the average time of runs, and of incidents”.
            has_its_own = _says(frame, "measure") or _says(frame, "of")
            source = [s for s in source if s[0].role in ("measure", "of") and not has_its_own]
        frames[at] = source = _completed(frame, source)
    return frames


def combinations(frame: Frame) -> Iterator[tuple[Word, ...]]:
    """With the period changing fastest, so that those to compare stand together."""
    slots = [[*{repr(word.meanings): word for word in slot}.values()] for slot in frame]
    if prod(map(len, slots)) > MAX_STEPS:
        raise CannotPlan(TOO_LONG)
    return product(*sorted(slots, key=lambda slot: slot[0].role == "period"))


def _pieces(words: Sequence[Word]) -> Iterator[tuple[str, Frame]]:
    joint, piece = "", Frame()
    for word in [*words, Word("", [{"joint": ""}])]:
        is_listed = piece and piece[-1][0].role == word.role and is_korean(word.text)
        if word.role == "joint":
            yield from [(joint, piece)] if piece else ()
            joint, piece = word.value, []
        elif is_listed and word.role in ("period", "place"):
            piece[-1].append(word)  # Korean lists things with no joint
        else:
            piece.append([word])


def _stands_alone(frame: Frame) -> bool:
    named = [slot for slot in frame if slot[0].role != "of" and not slot[0].says("by")]
    return bool(_says(named, "noun")) and not _says(frame, "narrows")


def _says(frame: Frame, key: str) -> set[str]:
    return {value for slot in frame for word in slot for value in word.says(key)}


def _roles(frame: Frame) -> list[tuple[str, str]]:
    """Names of different things, such as “refund” and “acme”, have different roles."""
    return [(word.role, word.value if word.role == "filter" else "") for word, *_ in frame]


def _merged(before: Frame, piece: Frame, joint: str) -> Frame | None:
    """The two as one, if the joint is only within a list, or is a comma that divides nothing."""
    if _roles(before)[-1] == _roles(piece)[0]:
        merged = [*before[:-1], before[-1] + piece[0], *piece[1:]]
    elif joint == "comma" and not set(_roles(before)) & set(_roles(piece)):
        merged = before + piece
    else:
        return None
    single = [role for role in _roles(merged) if role[0] in _SINGLE]
    # “Resolved incidents and runs” does not mean resolved runs.
    kinds = KINDS.keys() & {word.value for slot in merged for word in slot if word.role == "kind"}
    wanted = _says([slot for slot in merged if slot[0].role == "choice"], "choice")
    fits = all(choice_in(KINDS[kind], each) for kind in kinds for each in wanted)
    return merged if fits and len(single) == len(set(single)) else None


def _completed(frame: Frame, source: Frame) -> Frame:
    """The frame's words replace the source's of the same role, unless they narrow its rows."""
    kept = ("kind", "choice", "filter", "test") if _says(frame, "narrows") else ()
    replaced = [role for role in _roles(frame) if role[0] not in kept]
    return [*(slot for slot in source if _roles([slot])[0] not in replaced), *frame]

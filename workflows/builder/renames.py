"""Rewrites a draft's expressions after an input field, step, branch or variable is renamed.

Expressions are parsed, so a text or a list's variable that only looks like such a path stays.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from workflows.builder.sheet import Place, Sheet
from workflows.checker.expressions import reads_the_input
from workflows.checker.references import steps_named
from workflows.language import templates, tree
from workflows.language.definition import CHILD_RUN
from workflows.language.expressions import nodes
from workflows.language.expressions.expression import parse_expression
from workflows.language.paths import Location, after_parts, path_to, split
from workflows.language.spelling import keyword

Path = tuple[str, ...]


@dataclass(frozen=True)
class Moves:
    """Paths that change at once, so that two names can be exchanged."""

    new_by_old: Mapping[Path, Path]

    def matched(self, path: Path) -> Path:
        """The longest beginning of the path that changes, if any does."""
        beginnings = (path[:length] for length in range(len(path), 0, -1))
        return next(filter(self.new_by_old.__contains__, beginnings), ())

    def moved(self, path: Path) -> Path:
        old = self.matched(path)
        return (*self.new_by_old[old], *path[len(old) :]) if old else path

    def lie_inside(self, path: Path) -> bool:
        """Whether the value at this path will have other keys."""
        depth, after = len(path), self.moved(path)
        return any(
            len(old) > depth and old[:depth] == path and new != (*after, *old[depth:])
            for old, new in self.new_by_old.items()
        )


def rename_input_fields(sheet: Sheet, moves: Moves) -> list[str]:
    """For a sheet whose schema has the new names. Returns what its author must see to."""
    whole = _Rewriter(sheet, moves, lambda at, _: reads_the_input(sheet.outline, at)).rewrite()
    _move_defaults(sheet, moves)
    for at in _inputs_given(sheet):
        if isinstance(given := tree.get(sheet.value, at), dict):
            tree.put(sheet.value, at, moved_input(given, moves))
    names = ", ".join(path_to(*new) for new in moves.new_by_old.values())
    return [f"Whatever starts this workflow from outside must now send {names}.", *whole]


def rename_in_step(sheet: Sheet, place: Place, name: str, parts: Mapping[str, str]) -> list[str]:
    """Follows a step's name and, in `parts`, those of its branches or variables."""
    old, outline = place.name, sheet.outline
    others = [each.step for each in sheet.places.values() if each != place]
    moves: dict[Path, Path] = {}
    if name != old:
        moves = {(root, old): (root, name) for root in ("steps", "failures")}
    notes = []
    for before, after in parts.items():
        if place.step.kind == "parallel":
            moves["steps", old, before] = ("steps", name, after)
        elif setter := next((each.id for each in others if before in each.variables), None):
            notes.append(f"{setter} sets {before} too, so what reads it has not been changed.")
        else:
            moves["vars", before] = ("vars", after)

    def is_meant(at: Location, path: Path) -> bool:
        return path[0] == "vars" or any(x is place.step for x in steps_named(outline, at, old))

    notes += _Rewriter(sheet, Moves(moves), is_meant).rewrite()
    # A default serves every step of that name, in whichever body.
    _move_defaults(sheet, Moves(moves), keep_old=any(each.id == old for each in others))
    return notes


def moved_input(given: Any, moves: Moves) -> Any:
    kept, strays = _moved_data(given, ("input",), moves)
    for path, value in strays.items():
        tree.put(kept, path[1:], value)
    return kept


def _inputs_given(sheet: Sheet) -> Iterator[Location]:
    """Where the file itself starts runs of this workflow: schedules, and calls to itself."""
    at = tree.locate(sheet.value, (), "triggers")
    triggers = tree.get(sheet.value, at)
    places = [(*at, n) for n in range(len(triggers))] if isinstance(triggers, list) else [at]
    yield from (tree.locate(sheet.value, each, "input") for each in places)
    for request in (each for place in sheet.places.values() for each in place.step.requests):
        called = (request.arguments or {}).get("name")
        if request.action.text == CHILD_RUN and called == sheet.outline.name:
            yield request.locate(("input",))


def _move_defaults(sheet: Sheet, moves: Moves, *, keep_old: bool = False) -> None:
    written = tree.under(sheet.value, "defaults")
    if not isinstance(written, dict):
        return
    after = dict(written) if keep_old else {}
    for text, value in written.items():
        if text not in sheet.outline.defaults:  # it is malformed, and has its own finding
            after[text] = value
            continue
        path = _as_path(split(text))
        kept, strays = _moved_data(value, path, moves)
        if kept != {} or not strays:
            after[_respelt(text, path, moves)] = kept
        after |= {path_to(*stray): each for stray, each in strays.items()}
    written.clear()
    written.update(after)


def _moved_data(value: Any, at: Path, moves: Moves) -> tuple[Any, dict[Path, Any]]:
    """The value with its new keys, and the parts that now lie outside it."""
    if not isinstance(value, dict):
        return value, {}
    kept, strays = {}, dict[Path, Any]()
    for key, item in value.items():
        part, inner = _moved_data(item, (*at, key), moves)
        if part != {} or not inner:
            path = moves.moved((*at, key))
            if path[:-1] == moves.moved(at):
                kept[path[-1]] = part
            else:
                strays[path] = part
        strays |= inner
    return kept, strays


def _respelt(text: str, path: Path, moves: Moves) -> str:
    """What follows the changed names keeps its spelling."""
    old = moves.matched(path)
    return path_to(*moves.new_by_old[old]) + after_parts(text, len(old)) if old else text


def _as_path(segments: Location) -> Path:
    return tuple(map(str, segments))


def _path_of(node: nodes.Node) -> Path:
    """Of `input.a` or `(input).a`. It is empty for anything else."""
    if isinstance(node, nodes.Field):
        return _as_path(node.segments)
    if isinstance(node, nodes.Index) and isinstance(node.key, nodes.Constant):
        holder = _path_of(node.holder)
        return (*holder, node.key.value) if holder and isinstance(node.key.value, str) else ()
    return ()


def _reads(node: nodes.Node, bound: frozenset[str] = frozenset()) -> Iterator[nodes.Node]:
    """The whole paths into the run's data."""
    if path := _path_of(node):
        if path[0] not in bound:
            yield node
        return
    for child in node.children():
        if isinstance(node, nodes.Comprehension) and child is not node.items:
            yield from _reads(child, bound | {node.variable})
        else:
            yield from _reads(child, bound)


class _Rewriter:
    """`is_meant` says whether a path, written at that place, leads to what was renamed."""

    def __init__(
        self, sheet: Sheet, moves: Moves, is_meant: Callable[[Location, Path], bool]
    ) -> None:
        self.sheet, self.moves, self.is_meant = sheet, moves, is_meant
        self.notes: dict[str, None] = {}
        copied: dict[str, dict[Location, Path]] = {}
        for place in sheet.places.values():
            for name, value in place.step.variables.items():
                at = (*tree.locate(sheet.value, place.at, "set"), name)
                alone = templates.sole_expression(value) if isinstance(value, str) else None
                path = _path_of(alone.root) if alone else ()
                is_known = path and path[0] != "vars" and is_meant(at, path)
                copied.setdefault(name, {})[at] = path if is_known else ()
        # A variable that is only ever a copy of one path stands for that path.
        self.copies: dict[Path, Path] = {}
        self.copied_at: set[Location] = set()
        for name, sources in copied.items():
            source, *others = set(sources.values())
            if source and not others:
                self.copies["vars", name] = source
                self.copied_at.update(sources)

    def rewrite(self) -> list[str]:
        """Returns a sentence for each step that takes, whole, an object whose keys change."""
        for at, in_braces in {x.at: x.is_in_braces for x in self.sheet.outline.expressions}.items():
            text = tree.get(self.sheet.value, at)
            if isinstance(text, str) and keyword(str(at[0])) != "defaults":
                tree.put(
                    self.sheet.value, at, (self._template if in_braces else self._bare)(at, text)
                )
        return list(self.notes)

    def _template(self, at: Location, text: str) -> str:
        return templates.change_placeholders(
            text, lambda written: "{{" + self._bare(at, written[2:-2]) + "}}"
        )

    def _bare(self, at: Location, text: str) -> str:
        margin = len(text) - len(text.lstrip())
        for node in sorted(_reads(parse_expression(text).root), key=lambda each: -each.start):
            start = margin + node.start
            text = text[:start] + self._path(at, node) + text[start + len(node.source) :]
        return text

    def _path(self, at: Location, node: nodes.Node) -> str:
        path, moves = _path_of(node), self.moves
        if not moves.matched(path) and (source := self.copies.get(path[:2])):
            meant, holder = (*source, *path[2:]), moves.moved(source)
            new = moves.moved(meant)
            new = (*path[:2], *new[len(holder) :]) if new[: len(holder)] == holder else new
        elif self.is_meant(at, path):
            meant, new = path, moves.moved(path)
        else:
            return node.source
        if moves.lie_inside(meant) and at not in self.copied_at:
            step = self.sheet.outline.step_at(at)[1]
            reader = step.id if step else "A trigger"
            note = f"{reader} reads {path_to(*new)} as a whole, so it gets the new name."
            self.notes[note] = None
        if new == path:
            return node.source
        is_plain = isinstance(node, nodes.Field) and moves.matched(path)
        return _respelt(node.source, path, moves) if is_plain else path_to(*new)

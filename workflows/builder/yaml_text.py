"""Writes YAML, and changes the values in a YAML text while leaving its other lines alone.

Loading and dumping with a round-trip library refolds and requotes lines that nobody edited, and
moves comments when a key is removed. So only its parser is used, to learn where things are.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode

from orchestration.core.errors import Invalid
from orchestration.core.util import exact_json
from workflows.language.document import read_document
from workflows.language.findings import Unusable
from workflows.language.parser import is_json
from workflows.language.tree import same

LONGEST_INLINE = 80
# Plain in a mapping or a list, in either style, and in both versions of YAML.
_PLAIN = re.compile(r"[\w/](?:[\w/.=<>!'()+\- ]*[\w/.')])?")
_MOST_PASSES = 200
_GAP = re.compile(r"(?:\s|#.*)*")


def scalar(value: Any) -> str:
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    if is_plain and read_document(f"k: {value}").value == {"k": value}:
        return str(value)
    if isinstance(value, float):
        return repr(exact_json.ExactNumber(value))
    return "".join(map(_visible, json.dumps(value, ensure_ascii=False)))


def _visible(character: str) -> str:
    point = ord(character)
    if character.isprintable():
        return character
    return f"\\u{point:04x}" if point < 0x10000 else f"\\U{point:08x}"


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{scalar(key)}: {inline(value[key])}" for key in value) + "}"
    return f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else scalar(value)


def is_short(value: Any) -> bool:
    if not isinstance(value, dict | list) or not value:
        return True
    inner = value.values() if isinstance(value, dict) else value
    is_flat = not any(isinstance(each, dict | list) for each in inner)
    return is_flat and len(inline(value)) <= LONGEST_INLINE


def after_key(value: Any, column: int) -> str:
    """What follows the colon of a key that stands at this column."""
    if is_short(value):
        return f" {inline(value)}"
    return "\n" + " " * (column + 2) + block(value, column + 2)


def block_entry(key: str | None, value: Any, column: int) -> str:
    """One entry of a block: of a list, if it has no key. Its first line is not indented."""
    if key is not None:
        return f"{scalar(key)}:{after_key(value, column)}"
    return f"- {inline(value) if is_short(value) else block(value, column + 2)}"


def block(value: dict[str, Any] | list[Any], column: int) -> str:
    pairs = value.items() if isinstance(value, dict) else ((None, each) for each in value)
    return ("\n" + " " * column).join(block_entry(key, each, column) for key, each in pairs)


def document(value: dict[str, Any]) -> str:
    return block(value, 0) + "\n"


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class _Entry:
    start: int  # of its key, or its dash
    key_end: int
    end: int
    node: Node


def as_yaml(source: str) -> str:
    """JSON has no comments to lose, and is rewritten whole."""
    text = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    value = value_of(text) if is_json(text) else None
    return document(value) if isinstance(value, dict) else text


def rewrite(source: str, wanted: dict[str, Any]) -> str:
    if same(value_of(source), wanted):
        return source
    text = as_yaml(source)
    # A pass makes at most one entry of each collection come or go, so that no edits overlap.
    for _ in range(_MOST_PASSES):
        value = value_of(text)
        if same(value, wanted):
            return text
        if not isinstance(value, dict):
            break
        try:
            root = YAML(typ="safe", pure=True).compose(text)
        except YAMLError:
            break
        for edit in sorted(_Rewriter(text).edits(root, value, wanted), reverse=True):
            text = text[: edit.start] + edit.text + text[edit.end :]
    raise Invalid(
        "not_rewritable",
        "Forms cannot safely change how this file is written. Make the change under YAML.",
    )


def value_of(text: str) -> Any:
    """None unless all of it was read: a duplicate key, say, would be dropped unseen."""
    try:
        document = read_document(text)
    except Unusable:
        return None
    return None if document.flaws else document.value


class _Rewriter:
    def __init__(self, text: str) -> None:
        self.text = text

    def edits(self, node: Node, old: Any, new: Any, in_flow: bool = False) -> Iterator[_Edit]:
        """For two collections of one kind, neither of them empty."""
        in_flow = in_flow or _is_flow(node)
        entries = self._entries(node, in_flow)
        was, wanted = _labels(old, new)
        pairs = list(new.items()) if isinstance(new, dict) else [(None, each) for each in new]
        old_values = list(old.values()) if isinstance(old, dict) else old
        if renames := _renames(old, new):  # which keep their comments
            for at, key in renames.items():
                yield _Edit(entries[at].start, entries[at].key_end, scalar(key))
        elif swap := _swap(old, new):
            one, other = (self._span(entries[at], in_flow) for at in swap)
            yield _Edit(*one, self.text[slice(*other)])
            yield _Edit(*other, self.text[slice(*one)])
        elif added := [at for at, label in enumerate(wanted) if label not in was]:
            first = added[0]
            run = [at for count, at in enumerate(added) if at == first + count]
            before = entries[was.index(wanted[first - 1])] if first else None
            yield self._inserted([pairs[at] for at in run], before, entries[0], in_flow)
        elif gone := [at for at, label in enumerate(was) if label not in wanted]:
            yield self._removed(entries, gone[-1], in_flow)
        else:
            new_values = dict(zip(wanted, (value for _, value in pairs), strict=True))
            for label, entry, value in zip(was, entries, old_values, strict=True):
                if not same(value, new_values[label]):
                    keyed = isinstance(old, dict)
                    yield from self._changed(entry, value, new_values[label], keyed, in_flow)

    def _changed(
        self, entry: _Entry, old: Any, new: Any, keyed: bool, in_flow: bool
    ) -> Iterator[_Edit]:
        alike = isinstance(old, dict | list) and type(old) is type(new) and old and new
        if alike and not (_is_flow(entry.node) and not in_flow and self._outgrows(entry, new)):
            yield from self.edits(entry.node, old, new, in_flow)
        elif keyed:
            column = self._column(entry.start)
            text = f" {inline(new)}" if in_flow else after_key(new, column)
            yield _Edit(entry.key_end, entry.end, f":{text}")
        else:
            column = self._column(entry.start)
            text = inline(new) if in_flow else block_entry(None, new, column)
            yield _Edit(entry.start, entry.end, text)

    def _outgrows(self, entry: _Entry, new: Any) -> bool:
        """One line in brackets, which has no comment inside, becomes a block once it is long."""
        written = self.text[entry.node.start_mark.index : entry.end]
        room = max(len(written) + 20, LONGEST_INLINE)
        return "\n" not in written and len(inline(new)) > room

    def _inserted(
        self, pairs: list[Any], before: _Entry | None, first: _Entry, in_flow: bool
    ) -> _Edit:
        column = self._column(first.start)
        if in_flow:
            joint = ", "
            texts = [inline({k: v} if k is not None else [v])[1:-1] for k, v in pairs]
        else:
            joint = "\n" + " " * column
            texts = [block_entry(key, value, column) for key, value in pairs]
        if before is None:
            at = first.start if in_flow else self._comments_above(first.start)
            return _Edit(at, at, joint.join(texts) + joint)
        at = before.end if in_flow else self._line_end(before.end)
        return _Edit(at, at, joint + joint.join(texts))

    def _removed(self, entries: list[_Entry], at: int, in_flow: bool) -> _Edit:
        entry = entries[at]
        if in_flow and at + 1 < len(entries):
            return _Edit(entry.start, entries[at + 1].start, "")
        if in_flow:
            return _Edit(entries[at - 1].end, entry.end, "")
        start, end = self._span(entry, in_flow)
        if at:
            return _Edit(start - self._column(start) - 1, end, "")
        # The first may share its line with a dash, so the next moves up into its place.
        return _Edit(start, len(self.text) - len(self.text[end:].lstrip()), "")

    def _span(self, entry: _Entry, in_flow: bool) -> tuple[int, int]:
        """With its comments."""
        if in_flow:
            return entry.start, entry.end
        return self._comments_above(entry.start), self._line_end(entry.end)

    def _comments_above(self, start: int) -> int:
        """Where the comments that introduce an entry begin. Those that open the file stay."""
        column = self._column(start)
        while column and start > column and not self.text[start - column : start].strip():
            above = start - column - 1 - self._column(start - column - 1)
            if not self.text.startswith(" " * column + "#", above):
                break
            start = above + column
        return start

    def _entries(self, node: Node, in_flow: bool) -> list[_Entry]:
        if isinstance(node, MappingNode):
            return [self._keyed(key, value, in_flow) for key, value in node.value]
        entries, after = [], node.start_mark.index
        for item in node.value:
            start = item.start_mark.index if in_flow else self._past_gap(after)
            if not in_flow and self.text[start] != "-":  # an unindented list starts past its dash
                start = self.text.rindex("-", 0, start)
            after = self._end(item, in_flow, if_empty=start + 1)
            entries.append(_Entry(start, start, after, item))
        return entries

    def _keyed(self, key: Node, value: Node, in_flow: bool) -> _Entry:
        key_end = key.end_mark.index
        colon = self._past_gap(key_end)
        end = self._end(value, in_flow, colon + 1 if self.text.startswith(":", colon) else key_end)
        return _Entry(key.start_mark.index, key_end, end, value)

    def _end(self, node: Node, in_flow: bool, if_empty: int) -> int:
        """The parser's own mark for a block lies beyond the comments that follow it."""
        if isinstance(node, ScalarNode) and not node.value and not node.style:
            return if_empty
        if isinstance(node, ScalarNode) or _is_flow(node):
            start: int = node.start_mark.index
            return start + len(self.text[start : node.end_mark.index].rstrip())
        return self._entries(node, in_flow)[-1].end

    def _past_gap(self, at: int) -> int:
        gap = _GAP.match(self.text, at)
        return gap.end() if gap else at

    def _column(self, at: int) -> int:
        return at - self.text.rfind("\n", 0, at) - 1

    def _line_end(self, at: int) -> int:
        end = self.text.find("\n", at)
        return len(self.text) if end < 0 else end


def _is_flow(node: Node) -> bool:
    return isinstance(node, CollectionNode) and bool(node.flow_style)


def _renames(old: Any, new: Any) -> dict[int, str]:
    """New keys by the place of the old: they have its place, or else the same mapping."""
    if not isinstance(old, dict):
        return {}
    gone = {at: key for at, key in enumerate(old) if key not in new}
    added = {at: key for at, key in enumerate(new) if key not in old}
    if gone.keys() == added.keys() and len(old) == len(new):
        return added
    alike = (
        {at: key}
        for at, was in gone.items()
        for key in added.values()
        if isinstance(old[was], dict) and same(old[was], new[key])
    )
    return next(alike, {})


def _swap(old: Any, new: Any) -> tuple[int, ...]:
    """Two places in a list whose exchange puts a mapping where it is wanted."""
    if not isinstance(old, list) or len(old) != len(new):
        return ()
    wrong = [at for at, each in enumerate(old) if not same(each, new[at])]
    pairs = ((at, to) for at in wrong if isinstance(old[at], dict) for to in wrong)
    return next(((at, to) for at, to in pairs if same(old[at], new[to])), ())


def _labels(old: Any, new: Any) -> tuple[list[Any], list[Any]]:
    """What tells entries apart: their keys, or for lists their places, counted from both ends."""
    if isinstance(old, dict):
        return list(old), list(new)
    shorter, tail = min(len(old), len(new)), 0
    while tail < shorter and same(old[-tail - 1], new[-tail - 1]):
        tail += 1
    was, wanted = ([*range(len(each) - tail), *range(-tail, 0)] for each in (old, new))
    return was, wanted

"""The fields and groups from which a step's form in the builder is made.

A field that comes back as it was shown changes nothing. So a form never respells a value, and
never drops one that it has no field for.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Protocol

from orchestration.core.actions import Action
from orchestration.core.errors import Invalid
from orchestration.core.outbound.openapi.operations import Apis
from orchestration.core.util.values import is_id, require_storable
from workflows.language import tree, typed_values
from workflows.language.spelling import code
from workflows.language.tree import same

MOST_ROWS = 100
Options = Sequence[tuple[str, str]]
TEMPLATE, EXPRESSION = "template", "expression"
_LONGEST_ON_ONE_LINE = 45
_NEW_ROW = "n"
PATHS = "ops-paths"  # the page's list of suggestions


@dataclass(kw_only=True)
class Field:
    template = "builder/field.html"
    label: str
    name: str = ""
    widget: str = "text"  # or long, select, check or hidden
    value: str = ""
    shown: str = ""  # before any typing, and if it is not posted
    options: Options = ()
    help: str = ""
    placeholder: str = ""
    suggests: str = ""  # the id of a <datalist>
    suggestions: Options = ()  # or else its own, each with a few words
    computes: str = ""  # TEMPLATE or EXPRESSION, if the page completes it and shows its value
    required: bool = False
    reshapes: bool = False  # other fields depend on it
    error: str = ""


@dataclass(kw_only=True)
class Group:
    template = "builder/group.html"
    label: str = ""
    style: str = "plain"  # or row, boxed or folded
    items: list["Field | Group"] = field(default_factory=list)
    help: str = ""
    is_open: bool = False
    button: tuple[str, str] | None = None  # its words, and what it posts as `reshape`
    up: tuple[str, str] | None = None  # the same, for the button that moves a row

    def fields(self) -> Iterator[Field]:
        for item in self.items:
            yield from item.fields() if isinstance(item, Group) else [item]

    @property
    def has_errors(self) -> bool:
        return any(each.error for each in self.fields())


@dataclass(frozen=True)
class Typing:
    posted: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_saving(self) -> bool:
        return bool(self.posted) and "reshape" not in self.posted


@dataclass
class Part:
    """One mapping of the file, and the group that shows it."""

    typing: Typing
    value: dict[str, Any]
    group: Group = field(default_factory=Group)
    prefix: str = "f"
    renamed: dict[str, str] = field(default_factory=dict)  # its step's branches or variables

    def get(self, key: str) -> Any:
        return tree.under(self.value, key)

    def put(self, key: str, value: Any) -> None:
        tree.put(self.value, (tree.spelt(self.value, key),), value)

    def ask(self, key: str, asked: Field, shown: str = "") -> str:
        """Shows a field that belongs to no key of the file, and returns what it holds."""
        asked.name, asked.shown = f"{self.prefix}.{key}", shown
        asked.value = str(self.typing.posted.get(asked.name, shown)).replace("\r\n", "\n")
        is_long = asked.computes and len(shown) > _LONGEST_ON_ONE_LINE
        if asked.widget == "text" and ("\n" in shown or is_long):
            asked.widget = "long"
        if asked.widget == "select" and shown not in dict(asked.options):
            asked.options = [(shown, shown or "Choose…"), *asked.options]
        self.group.items.append(asked)
        with self.blaming(asked):
            require_storable(asked.value, "It")
            if asked.required and not asked.value.strip():
                raise Invalid("required", "Choose one." if asked.options else "Fill this in.")
            if asked.widget == "select" and asked.value not in dict(asked.options):
                raise Invalid("bad_choice", "That choice is no longer there.")
        return asked.value if asked.value == shown else asked.value.strip()

    def bind(
        self,
        key: str,
        asked: Field,
        *,
        show: Callable[[Any], str] = typed_values.show_text,
        read: Callable[[str], Any] = str,
    ) -> Any:
        """Shows a key's value, and returns it as changed. Emptying the field removes the key."""
        shown = "" if self.get(key) is None else show(self.get(key))
        typed = self.ask(key, asked, shown)
        if typed != shown and not asked.error:
            with self.blaming(asked):
                self.put(key, read(typed) if typed else None)
        return self.get(key)

    def flag(self, key: str, label: str, help: str = "") -> None:
        asked = Field(label=label, widget="check", help=help)
        self.bind(key, asked, show=typed_values.show_flag, read=bool)

    @contextmanager
    def blaming(self, asked: Field) -> Iterator[None]:
        """A refusal becomes the field's error, but nobody is scolded before they save."""
        try:
            yield
        except Invalid as refusal:
            asked.error = asked.error or (refusal.detail if self.typing.is_saving else "")

    def within(self, group: Group, key: str = "", value: dict[str, Any] | None = None) -> "Part":
        """A group inside this one: of the same mapping, unless it is given another."""
        self.group.items.append(group)
        prefix = f"{self.prefix}.{key}" if key else self.prefix
        return Part(self.typing, self.value if value is None else value, group, prefix)

    def folded(self, key: str, label: str, *, is_open: bool = False) -> "Part":
        group = Group(label=label, style="folded")
        part = self.within(group)
        # The page's script keeps this in step with the fold, so that a redraw leaves it as it was.
        state = Field(label="", widget="hidden")
        group.is_open = bool(part.ask(f"{key}-open", state, "yes" if is_open else ""))
        return part

    @contextmanager
    def section(self, key: str, group: Group) -> Iterator["Part"]:
        """The mapping under a key, which is there only while it holds something."""
        old = self.get(key) if isinstance(self.get(key), dict) else {}
        inner = self.within(group, key, deepcopy(old))
        yield inner
        if not same(inner.value, old):
            self.put(key, inner.value or None)

    def optional(self, key: str, label: str) -> bool:
        """A box to tick for a key that may be left out."""
        asked = Field(label=label, widget="check", reshapes=True)
        is_wanted = bool(
            self.ask(f"{key}-wanted", asked, "yes" if self.get(key) is not None else "")
        )
        if not is_wanted and self.get(key) is not None:
            self.put(key, None)
        return is_wanted

    def rows(
        self,
        key: str,
        group: Group,
        old: Sequence[dict[str, Any]],
        *,
        noun: str,
        least: int = 0,
        is_ranked: bool = False,
    ) -> list["Part"]:
        """A part for each row that is left, in order. Each holds a copy of its old value, or {}."""
        holder = self.within(group, key)
        order = Field(label="", widget="hidden")
        shown = [*map(str, range(len(old))), *(f"{_NEW_ROW}{n}" for n in range(least - len(old)))]
        names = list(dict.fromkeys(holder.ask("rows", order, " ".join(shown)).split()))
        names = names[: len(old) + MOST_ROWS]
        pressed = self.typing.posted.get("reshape")
        if pressed == order.name:
            names.append(
                next(
                    f"{_NEW_ROW}{n}" for n in range(MOST_ROWS * 2) if f"{_NEW_ROW}{n}" not in names
                )
            )
        names = [name for name in names if pressed != f"{holder.prefix}.{name}"]
        for at, name in enumerate(names):
            if at and pressed == f"{holder.prefix}.{name}.up":
                names[at - 1], names[at] = name, names[at - 1]
        order.value, group.button = " ".join(names), (f"Add {noun}", order.name)
        style, parts = "boxed" if group.style == "boxes" else "row", list[Part]()
        for name in names:
            value = deepcopy(old[int(name)]) if is_id(name) and int(name) < len(old) else {}
            words, posts = f"{noun.partition(' ')[2]} {len(parts) + 1}", f"{holder.prefix}.{name}"
            button = (f"Remove {words}", posts) if len(names) > least else None
            up = (f"Move {words} up", f"{posts}.up") if is_ranked and parts else None
            parts.append(holder.within(Group(style=style, button=button, up=up), name, value))
        return parts

    def listed(
        self, key: str, group: Group, *, noun: str, least: int = 0, is_ranked: bool = False
    ) -> Iterator["Part"]:
        """The rows of a list of mappings."""
        written = self.get(key)
        items = written if isinstance(written, list) else [written]
        old = [each for each in items if isinstance(each, dict)]
        rows = self.rows(key, group, old, noun=noun, least=least, is_ranked=is_ranked)
        yield from rows
        if not same(new := [row.value for row in rows], old):
            self.put(key, new or None)


def options_of(names: Iterable[str], blank: str | None = None) -> Options:
    return [*([("", blank)] if blank else []), *((name, name) for name in sorted(names))]


def duration(part: Part, key: str, label: str, *, default: str = "", **more: Any) -> None:
    asked = Field(
        label=label, placeholder=default or "30s, 5m, 2h, 14d", required=not default, **more
    )
    part.bind(key, asked, read=typed_values.read_duration)


def count(part: Part, key: str, label: str, *, default: str = "") -> None:
    asked = Field(label=label, placeholder=default, required=not default)
    part.bind(key, asked, read=typed_values.read_count)


def pairs(
    part: Part,
    key: str,
    group: Group,
    *,
    noun: str,
    least: int = 0,
    of_paths: bool = False,
    computes: str = TEMPLATE,
) -> dict[str, str]:
    """A mapping as rows of a name, or a path, and a value. Returns the new names, by the old."""
    written = part.get(key) if isinstance(part.get(key), dict) else {}
    old = [{"name": name, "value": value} for name, value in written.items()]
    new: dict[str, Any] = {}
    renamed = {}
    rows = part.rows(key, group, old, noun=noun, least=least)
    for row in rows:
        named = Field(label="Name", required=True, suggests=PATHS if of_paths else "")
        name = row.ask("name", named, row.value.get("name", ""))
        if of_paths and name != row.value.get("name"):
            with row.blaming(named):
                name = typed_values.read_path(name)
        if row.value and name != row.value["name"]:
            renamed[row.value["name"]] = name
        shown = typed_values.show_value(row.value["value"]) if row.value else ""
        given = Field(label="Value", required=True, computes=computes)
        typed = row.ask("value", given, shown)
        with row.blaming(given):
            value = row.value.get("value") if typed == shown else typed_values.read_value(typed)
            if name in new and part.typing.is_saving:
                named.error = f"{code(name)} is here twice."
            new[name] = value
    group.help = typed_values.HELP if rows else ""
    if not same(new, written):
        part.put(key, new or None)
    return renamed


def data(part: Part, key: str, label: str) -> None:
    """Named fields, or else one value, such as a list or a whole `{{ path }}`."""
    written = part.get(key)
    is_whole = written is not None and not isinstance(written, dict)
    shapes = [("fields", "Named fields"), ("whole", "One value")]
    asked = Field(label=label, widget="select", options=shapes, reshapes=True)
    if (part.ask(f"{key}-shape", asked, shapes[is_whole][0]) == "whole") != is_whole:
        is_whole = not is_whole
        part.put(key, None)
    if is_whole:
        whole = Field(label=f"{label}: value", computes=TEMPLATE, help=typed_values.HELP)
        part.bind(key, whole, show=typed_values.show_value, read=typed_values.read_value)
    else:
        pairs(part, key, Group(), noun=f"a field to the {label.lower()}")


class KnownNames(Protocol):
    """What exists in this installation, for a form to choose from."""

    @property
    def teams(self) -> Collection[str]: ...
    @property
    def connections(self) -> Collection[str]: ...
    @property
    def workflows(self) -> Collection[str]: ...
    @property
    def apis(self) -> Apis: ...
    def connections_for(self, action: Action) -> Collection[str]: ...


class WayFields(Protocol):
    """Adds the fields that choose the step to go to. The builder knows which steps there are."""

    @property
    def site(self) -> KnownNames: ...
    def choose(self, part: Part, key: str, label: str = "", *, words: str = "") -> None: ...
    def on_failure(self, part: Part) -> None: ...

    def form_schema(self, part: Part) -> None: ...


def message(part: Part, key: str, label: str, *, required: bool = True) -> None:
    """A text for a person to read, which can hold the run's data."""
    help = "Data goes in braces, like `{{ input.order_id }}`."
    part.bind(
        key, Field(label=label, widget="long", required=required, help=help, computes=TEMPLATE)
    )

"""Parses a BPMN file's XML into a tree that remembers its lines, and expands no entity."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from orchestration.core.util.values import MAX_NESTING
from workflows.language.findings import Unusable


@dataclass(eq=False)
class Element:
    """Its names have no prefixes, since every modeller chooses its own."""

    namespace: str
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "").strip()

    def all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def text_of(self, tag: str) -> str:
        inside = (each for child in self.all(tag) for each in child.inwards())
        return "\n".join("".join(each.texts).strip() for each in inside).strip()

    def inwards(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            yield from child.inwards()


def parse(raw: bytes) -> Element:
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.buffer_text = True
    open_now = [Element("", "", {}, 0)]

    def refuse(message: str, fix: str) -> Unusable:
        return Unusable("unreadable", parser.CurrentLineNumber, message, fix)

    def begin(name: str, attributes: dict[str, str]) -> None:
        if len(open_now) > MAX_NESTING:
            message = f"The XML is nested deeper than the limit of {MAX_NESTING} levels."
            raise refuse(message, "Export it from the modeller again.")
        namespace, _, tag = name.rpartition(" ")
        # A modeller's own `x:name` must not hide BPMN's `name`.
        plain = {key.rpartition(" ")[2]: value for key, value in attributes.items() if " " in key}
        element = Element(namespace, tag, plain | attributes, parser.CurrentLineNumber)
        open_now[-1].children.append(element)
        open_now.append(element)

    def doctype(*declared: object) -> None:
        message = (
            "The XML has a DOCTYPE, whose entities could expand without end or read other files."
        )
        raise refuse(message, "Remove the DOCTYPE. BPMN needs none.")

    parser.StartElementHandler = begin
    parser.EndElementHandler = lambda name: open_now.pop()
    parser.CharacterDataHandler = lambda text: open_now[-1].texts.append(text)
    parser.StartDoctypeDeclHandler = doctype
    try:
        parser.Parse(raw, True)
    except expat.ExpatError as error:
        message = (
            f"This is not valid XML: {expat.ErrorString(error.code)} at column {error.offset + 1}."
        )
        fix = "Check the tags here, and that the file is saved in the encoding that it declares."
        raise Unusable("unreadable", error.lineno, message, fix) from error
    except (ValueError, LookupError) as error:
        raise refuse("The XML's encoding is not supported.", "Save it as UTF-8.") from error
    return open_now[0].children[0]

"""Recognises an n8n, Step Functions or BPMN file by its content, and reads it."""

import re
from collections.abc import Iterator
from typing import Any

from orchestration.core.util.values import decode_text
from workflows.foreign import bpmn, n8n
from workflows.foreign import step_functions as asl
from workflows.foreign.bpmn import elements
from workflows.foreign.model import Reading
from workflows.language.document import Document, read_document
from workflows.language.parser import is_json
from workflows.language.paths import Location
from workflows.language.reader import require_few_enough

_XML = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<\0?[?!\0A-Za-z]")
_SIGNS = re.compile(r'"nodes"|StartAt|\bStates\b')
# Terraform and SAM fill `${name}` in before AWS sees the JSON, so it can stand outside quotes.
_TEXT_OR_PLACEHOLDER = re.compile(r'"(?:[^"\\]+|\\.)*+"|\$\{[^{}\n]{0,300}\}')
_WRAPPED_AT_MOST = 4  # as in a template's Resources.NAME.Properties.Definition


def is_xml(raw: bytes) -> bool:
    return _XML.match(raw) is not None


def recognise(raw: bytes, name: str) -> Reading | None:
    """None for a file of our own. Raises Unusable or Invalid for one that cannot be read."""
    if is_xml(raw):
        root = elements.parse(raw.lstrip())
        require_few_enough(sum(map(bpmn.is_node, root.inwards())), 1)
        return Reading(bpmn.BPMN, bpmn.read(root))
    return _of_text(decode_text(raw, name))


def _of_text(text: str) -> Reading | None:
    if not _SIGNS.search(text):
        return None
    if is_json(text) and "${" in text:
        text = _TEXT_OR_PLACEHOLDER.sub(lambda at: at[0] if at[0][0] == '"' else '"${}"', text)
    document = read_document(text)
    top = document.value if isinstance(document.value, dict) else {}
    if any(key.lower() == "steps" for key in top):
        return None
    if isinstance(
        top.get("definition"), str
    ):  # as `aws stepfunctions describe-state-machine` prints it
        document = Document(read_document(top["definition"]).value)
    found = list(_candidates(document.value, ()))
    if machines := [(value, at) for value, at in found if asl.is_machine(value)]:
        flows = [asl.read(value, at, document) for value, at in machines]
        require_few_enough(sum(len(each.steps) for flow in flows for each in flow.inwards()), 1)
        return Reading(asl.STEP_FUNCTIONS, flows)
    for value, at in found:
        require_few_enough(len(value["nodes"]), document.line_of(at))
    return (
        Reading(n8n.N8N, [n8n.read(value, at, document) for value, at in found]) if found else None
    )


def _candidates(value: Any, at: Location) -> Iterator[tuple[dict[str, Any], Location]]:
    if isinstance(value, dict) and (asl.is_machine(value) or n8n.is_workflow(value)):
        yield value, at
    elif isinstance(value, dict | list) and len(at) < _WRAPPED_AT_MOST:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _candidates(inner, (*at, key))

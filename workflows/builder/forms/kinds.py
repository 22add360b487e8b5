"""The fields of each kind of step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from workflows.builder.forms.ways import Ways
from workflows.language import form_fields, typed_values
from workflows.language.condition_fields import condition
from workflows.language.form_fields import EXPRESSION, TEMPLATE, Field, Group, Part
from workflows.language.spelling import code, keyword
from workflows.language.steps.call import form
from workflows.language.tree import same

_DATA_HELP = "Data goes in braces, like `{{ input.order_id }}`."
_TELLING = [
    ("", "The owner gets an alert"),
    ("escalate", "It goes to the inbox as an escalation"),
    ("quiet", "Nobody"),
]


def _new_body() -> dict[str, Any]:
    return {"steps": {}}


def _if(part: Part, ways: Ways) -> None:
    condition(part, "if", "Condition")
    for key in ("then", "else", "unknown"):
        ways.choose(part, key)


def _switch(part: Part, ways: Ways) -> None:
    cases = Group(label="Cases", style="boxes", help="The first that is not false decides.")
    rows = part.listed("switch", cases, noun="a case", least=1, is_ranked=True)
    for number, case in enumerate(rows, 1):
        condition(case, "when", f"Case {number}")
        ways.choose(case, "then", f"case {number}", words="If it holds")
    ways.choose(part, "else", words="If none holds")
    ways.choose(part, "unknown")


def _set(part: Part, ways: Ways) -> None:
    part.renamed = form_fields.pairs(
        part, "set", Group(label="Variables"), noun="a variable", least=1
    )
    ways.choose(part, "next")


def _length(part: Part, key: str, label: str) -> None:
    asked = Field(label=label, placeholder="30s, 5m, 2h, 14d", required=True, computes=TEMPLATE)
    asked.help = "It can be computed, like `{{ input.days }}d`."
    part.bind(key, asked, read=typed_values.read_length)


def _wait(part: Part, ways: Ways) -> None:
    _length(part, "wait", "How long")
    ways.choose(part, "next")


def _wait_until(part: Part, ways: Ways) -> None:
    help = "Such as `{{ at(input.due, '09:00', 'Europe/Paris') }}`. A past time is no wait."
    part.bind("wait_until", Field(label="Until", required=True, help=help, computes=TEMPLATE))
    ways.choose(part, "next")


def _wait_for(part: Part, ways: Ways) -> None:
    part.bind("wait_for", Field(label="Event", required=True, placeholder="payment_received"))
    help = "Tells this run's event from the others."
    part.bind("key", Field(label="Key", help=help, computes=TEMPLATE))
    _length(part, "timeout", "Wait at most")
    ways.choose(part, "next", words="When it comes")
    ways.choose(part, "on_timeout")


def _approve(part: Part, ways: Ways) -> None:
    part.bind(
        "approve",
        Field(
            label="What to decide", widget="long", required=True, help=_DATA_HELP, computes=TEMPLATE
        ),
    )
    part.flag("four_eyes", "Not by whoever started the run or changed its data")
    _length(part, "timeout", "Wait at most")
    for key in ("approved", "rejected", "on_timeout"):
        ways.choose(part, key)


def _block(part: Part, ways: Ways) -> None:
    part.bind(
        "block",
        Field(
            label="What is needed", widget="long", required=True, help=_DATA_HELP, computes=TEMPLATE
        ),
    )
    ways.choose(part, "next", words="When it is resumed")


def _parallel(part: Part, ways: Ways) -> None:
    written = part.get("parallel") if isinstance(part.get("parallel"), dict) else {}
    old = [{"name": name, "body": body} for name, body in written.items()]
    group = Group(label="Branches", help="Add each branch's steps on the graph, after saving.")
    new: dict[str, Any] = {}
    for row in part.rows("parallel", group, old, noun="a branch", least=1 if old else 2):
        asked = Field(label="Branch name", required=True)
        name = row.ask("name", asked, row.value.get("name", ""))
        if name in (*new, "start", "steps") and part.typing.is_saving:
            asked.error = asked.error or f"{code(name)} is taken."
        if row.value and name != row.value["name"]:
            part.renamed[row.value["name"]] = name
        new[name] = row.value.get("body") or _new_body()
    if not same(new, written):
        part.put("parallel", new)
    _fan(part, ways, "all")


def _for_each(part: Part, ways: Ways) -> None:
    help = "Add its steps on the graph, after saving. They read the current one as `item`."
    asked = Field(
        label="List", required=True, computes=EXPRESSION, placeholder="input.items", help=help
    )
    part.bind("for_each", asked, read=typed_values.read_expression)
    if not isinstance(part.get("do"), dict):
        part.put("do", _new_body())
    _fan(part, ways, "10")


def _fan(part: Part, ways: Ways, at_once: str) -> None:
    form_fields.count(part, "concurrency", "How many at a time", default=at_once)
    ways.choose(part, "next", words="When all have succeeded")
    ways.on_failure(part)


def _end(part: Part, ways: Ways) -> None:
    statuses = [(each, each.capitalize()) for each in ("succeeded", "failed", "cancelled")]
    asked = Field(label="End as", widget="select", options=statuses, required=True, reshapes=True)
    status = part.bind("end", asked, show=lambda value: keyword(typed_values.show_text(value)))
    is_failure = keyword(str(status)) == "failed"
    if is_failure or part.get("reason") is not None:
        part.bind(
            "reason", Field(label="Reason", widget="long", help=_DATA_HELP, computes=TEMPLATE)
        )
    _who_is_told(part, is_failure)
    form_fields.data(part, "output", "Output")


def _who_is_told(part: Part, is_failure: bool) -> None:
    shown = next(
        (key for key in ("escalate", "quiet") if typed_values.show_flag(part.get(key))), ""
    )
    asked = Field(label="Who is told", widget="select", options=_TELLING)
    chosen = part.ask("told", asked, shown) if is_failure else ""
    if chosen != shown:
        for key in ("escalate", "quiet"):
            part.put(key, key == chosen or None)


@dataclass(frozen=True)
class Kind:
    title: str
    about: str
    name: str  # what a new one is called at first
    fields: Callable[[Part, Ways], None]
    starts_with: dict[str, Any] = field(default_factory=dict)
    onward: str = "next"  # the way that keeps the old path, when one is put between two steps
    has_owner: bool = False


KINDS = {
    "if": Kind(
        "Condition", "Goes one of three ways: yes, no, or cannot tell.", "check", _if, onward="then"
    ),
    "switch": Kind(
        "Several cases", "Takes the first case that holds.", "choose", _switch, onward="else"
    ),
    "call": Kind(
        "Call an action",
        "Sends a request or a notice, proposes an order, or runs another workflow.",
        "call",
        form.call,
        has_owner=True,
    ),
    "set": Kind("Set variables", "Keeps values for later steps.", "remember", _set),
    "approve": Kind(
        "Ask for approval",
        "A person approves or rejects, within a time.",
        "approval",
        _approve,
        {"timeout": "2d"},
        onward="approved",
        has_owner=True,
    ),
    "block": Kind(
        "Ask a person", "Stops until someone corrects the data.", "ask", _block, has_owner=True
    ),
    "wait": Kind("Wait", "Pauses for a set time.", "pause", _wait),
    "wait_until": Kind("Wait until", "Pauses until a date and time.", "until", _wait_until),
    "wait_for": Kind(
        "Wait for an event",
        "Goes on when another system says so.",
        "await_event",
        _wait_for,
        {"timeout": "2d"},
    ),
    "parallel": Kind(
        "Side by side", "Runs several branches at once.", "together", _parallel, has_owner=True
    ),
    "for_each": Kind(
        "For each item", "Runs the same steps over a list.", "each_item", _for_each, has_owner=True
    ),
    "end": Kind(
        "End",
        "Finishes the run, with an output if you wish.",
        "done",
        _end,
        {"end": "succeeded"},
        onward="",
    ),
}

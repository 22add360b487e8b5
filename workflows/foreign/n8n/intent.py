"""Guesses whether an n8n branch that drops its items does so on purpose."""

from collections.abc import Iterator, Mapping
from itertools import islice

import networkx as nx

from workflows.foreign.comparisons import Condition, Test, words_in
from workflows.foreign.model import Flow, Step
from workflows.foreign.n8n.nodes import MESSENGERS, Node
from workflows.language.spelling import code

_NEAREST = 25
_TROUBLE = {"error", "errors", "failed", "failure", "failures"}
_SUCCESS = {"success", "successful", "succeeded", "ok", "completed", "finished", "ready"}
_FILTERING = {"filter", "only", "skip", "ignore", "exclude", "new", "needs", "should", "duplicate"}
_EVENT_FIELDS = {"type", "event", "action", "subtype", "username", "sender", "from.id", "chat.id"}


def harm(step: Step, flow: Flow, others: Mapping[str, Node]) -> str:
    """What else stops with the items, if anything does."""
    loop, here = flow.loop_of(step.name), frozenset([step.name])
    for batches in (flow.steps[name] for name in loop if others[name].type == "splitInBatches"):
        body = [way.target for way in batches.ways if way.label == "loop" and way.target]
        inside = flow.onward_from(body, avoiding=frozenset([batches.name]))
        if step.name in inside and batches.name not in flow.onward_from(body, avoiding=here):
            return f"If a whole batch stops here, {code(batches.title)} never gets to the rest."
    hooks = [
        name
        for name in flow.starts
        if others[name].parameters.get("responseMode") == "responseNode"
    ]
    if hooks and step.name in flow.onward_from(hooks):
        around = flow.onward_from(hooks, avoiding=here)
        if not any(others[name].type == "respondToWebhook" for name in around):
            return "The webhook's caller then gets no proper answer."
    return ""


def is_failure(dropped: Condition) -> bool:
    """Picking out one known error by its text is not dropping the failures."""
    return any(
        _speaks_of(test, _TROUBLE) is True or _speaks_of(test, _SUCCESS) is False
        for test in dropped.tests
    )


def _speaks_of(test: Test, words: set[str]) -> bool | None:
    """Whether it says that the thing is there. None if it is about something else."""
    denies = test.operator.startswith("!")
    if words_in(test.value) & words or (test.value == "200" and words is _SUCCESS):
        return {"==": True, "contains": True}.get(test.operator, False if denies else None)
    if not words_in(test.subject.rpartition("json")[2]) & words or test.value.startswith("$"):
        return None
    if "contains" in test.operator:
        return None
    is_nothing = test.value in ("false", "0", "")
    if test.operator in (">", "<", ">=", "<="):
        return test.operator[0] == ">"
    return is_nothing == denies


def of_if(step: Step, dropped: Condition, flow: Flow, others: Mapping[str, Node]) -> str:
    if flow.loop_of(step.name):
        return "That looks like the way out of its loop."
    if is_failure(dropped.negated()):
        return "It seems to act on trouble alone."
    if all(map(_is_guard, dropped.tests)):
        return "It reads like a filter, which lets through only what needs work."
    if any(others[name].is_app_trigger for name in flow.graph.flow.predecessors(step.name)):
        return "It seems to pick the events that matter from its trigger."
    if not _is_at_the_door(step, flow, others):
        return "It reads like a filter on what an earlier node found."
    return _of_either(step, flow, others)


def of_switch(node: Node, step: Step, flow: Flow, others: Mapping[str, Node]) -> str:
    if node.options.get("allMatchingOutputs") is True:
        return "It sends items to every output that matches, so none may be meant."
    if len({way.label for way in step.ways if way.target}) == 1:
        return "Only one output is wired, so it seems to be a filter."
    tests = [test for way in step.ways if way.condition for test in way.condition.tests]
    if any(
        test.operator == "!=" or (test.operator == "!empty" and test.subject.isalnum())
        for test in tests
    ):
        return "One of its rules takes nearly everything."
    values = {
        test.value if test.value not in ("true", "false") else test.subject.rpartition(".")[2]
        for test in tests
    }
    for maker in (others[name] for name in _before(step, flow)):
        if (
            "" not in values
            and maker.sets_values
            and all(value in maker.settings for value in values)
        ):
            return f"{code(maker.name)} makes these values, so there may be no others."
        if maker.type == "set" and any(f'"{value}"' in maker.settings for value in values if value):
            return f"It reads a setting from {code(maker.name)}, which may have no other values."
    sources = list(flow.graph.flow.predecessors(step.name))
    if sources and all(others[name].type == "filter" for name in sources):
        return "A Filter before it may leave only items that match."
    beside = {name for source in sources for name in flow.graph.flow[source]} - {step.name}
    if any(others[name].type in ("switch", "if") for name in beside):
        return "Another node branches on the same items, and may take the rest."
    is_open = flow.loop_of(step.name) or any(others[name].asks_a_model for name in sources)
    if not is_open and not _is_at_the_door(step, flow, others):
        return "It sorts data that the workflow has prepared, so the rest may be meant to stop."
    return _of_either(step, flow, others)


def _is_at_the_door(step: Step, flow: Flow, others: Mapping[str, Node]) -> bool:
    """What arrives from outside and is dropped at once was somebody's request."""
    return all(
        others[name].is_trigger or others[name].type == "set" for name in _before(step, flow)
    )


def _before(step: Step, flow: Flow) -> Iterator[str]:
    """The nearest nodes that lead to it."""
    return (
        name for _, name in islice(nx.bfs_edges(flow.graph.flow, step.name, reverse=True), _NEAREST)
    )


def _of_either(step: Step, flow: Flow, others: Mapping[str, Node]) -> str:
    if words_in(step.title) & _FILTERING:
        return "Its name says that it filters."
    if any(others[name].gives_a_list for name in flow.graph.flow.predecessors(step.name)):
        return "It seems to pick items from a list."
    after = [
        others[name].type
        for name in flow.onward_from([way.target for way in step.ways if way.target])
    ]
    is_alarm = set(after) & MESSENGERS and set(after) <= {*MESSENGERS, "set", "noOp"}
    return "It only decides whether to send a message." if is_alarm else ""


def _is_guard(test: Test) -> bool:
    """A test of presence, of a flag, of a time, of a match, or of an event's kind or sender."""
    words = words_in(f"{test.subject} {test.value}")
    return (
        test.operator.lstrip("!") in ("empty", "contains", "regex", "startsWith", "endsWith")
        or test.value in ("true", "false", "0", "")
        or test.value.startswith(("$", "/"))  # other data to match, or a chat command
        or bool(words & {"now", "today", "date"})
        or test.subject.rstrip("\"']").lower().endswith(tuple(_EVENT_FIELDS))
    )

"""A simulation's script: for each step, the answers to give in turn."""

from collections import Counter
from difflib import get_close_matches
from typing import Any

from orchestration.core import actions
from orchestration.core.errors import Invalid
from workflows.language.definition import (
    Approve,
    Block,
    Call,
    Fan,
    Request,
    Step,
    WaitFor,
    Workflow,
)

_TAKE_RESULT = ("ok", "found", "event", "transient", "persistent")
_TAKE_DATA = (*_TAKE_RESULT, "resume", "retry", "applied", "not_applied")


def choices(workflow: Workflow) -> dict[str, tuple[str, ...]]:
    """Each key that a script may have, and the answers that it takes."""
    keys: dict[str, tuple[str, ...]] = {}
    for _, step in workflow.every_step():
        for key, answers in _choices_at(step).items():
            keys[key] = tuple(dict.fromkeys((*keys.get(key, ()), *answers)))
    return keys


def _choices_at(step: Step) -> dict[str, tuple[str, ...]]:
    name = step.id
    review: dict[str, tuple[str, ...]] = {f"{name}.review": ("retry", "close")}
    match step:
        case Block():
            return {name: ("resume", "cancel")}
        case Approve():
            return {name: ("approved", "rejected", "timeout")}
        case WaitFor():
            return {name: ("event", "timeout")}
        case Fan():
            return review
        case Call():
            return review | {
                name: _outcomes(step.request),
                f"{name}.fallback": _outcomes(*step.fallbacks),
                f"{name}.verify": ("found", "absent", "transient", "persistent"),
                f"{name}.outcome": ("applied", "not_applied"),
            }
    return {}


def _outcomes(*requests: Request) -> tuple[str, ...]:
    """What commits with its step can only succeed or be refused."""
    certain = any(actions.registered()[each.action].in_transaction for each in requests)
    return ("ok", "persistent") if certain else ("ok", "transient", "persistent", "unknown")


class Script:
    def __init__(self, workflow: Workflow, raw: Any) -> None:
        if not isinstance(raw, dict):
            raise Invalid("bad_script", 'The script must be an object, such as {"send": ["ok"]}.')
        allowed = choices(workflow)
        self._given: Counter[str] = Counter()
        self._answers: dict[str, list[tuple[str, Any]]] = {}
        for key, answers in raw.items():
            if key not in allowed:
                nearest = get_close_matches(key, allowed, n=1)
                hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
                raise Invalid("bad_script", f"No step takes answers under {key!r}.{hint}")
            listed = answers if isinstance(answers, list) else [answers]
            self._answers[key] = [_read(key, answer, allowed[key]) for answer in listed]

    def next(self, key: str, default: str, step: Step | None = None) -> tuple[str, Any]:
        """The answer's word and its data, if any. The last answer repeats.

        Steps in different bodies can share a name, and `step` takes only answers of its own kind.
        """
        given = self._answers.get(key, [])
        fitting = [each for each in given if step is None or each[0] in _choices_at(step)[key]]
        answers = fitting or [(default, None)]
        self._given[key] += 1
        return answers[min(self._given[key], len(answers)) - 1]


def _read(key: str, answer: Any, allowed: tuple[str, ...]) -> tuple[str, Any]:
    with_data = isinstance(answer, dict) and len(answer) == 1
    word, data = next(iter(answer.items())) if with_data else (answer, None)
    word = str(word).strip().lower()
    if word not in allowed or (with_data and word not in _TAKE_DATA):
        raise Invalid(
            "bad_script", f"{answer!r} is not an answer for {key}. Use: {', '.join(allowed)}."
        )
    if with_data and word not in _TAKE_RESULT and not isinstance(data, dict):
        raise Invalid("bad_script", f'{key}: a patch maps paths to values, like {{"input.x": 1}}.')
    return word, data

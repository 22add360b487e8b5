"""Looks for an error in the envelope of a JSON response, and not in the data that it holds."""

from dataclasses import replace
from typing import Any

from orchestration.core.outbound.soft_errors import members as roles
from orchestration.core.outbound.soft_errors import phrases, signals
from orchestration.core.outbound.soft_errors.members import Members, first_leaves, message_in
from orchestration.core.outbound.soft_errors.parsing import NOT_JSON, load_json
from orchestration.core.outbound.soft_errors.phrases import any_of, pattern
from orchestration.core.outbound.soft_errors.verdict import SoftError, failure

_DEEPEST = 4
_MOST_ITEMS = 50
_MOST_WRAPPERS = 3

_WRAPPER = pattern("envelopes", "wrapper")
_ITEM_RESULTS = any_of(r"responses|results|messages")
_EVIDENCE = any_of(
    roles.MESSAGE.pattern,
    roles.ERROR.pattern,
    roles.STATUS.pattern,
    r"title|name|value|category|classification|",
)
_ANSWER = any_of(roles.SUCCESS_FLAG.pattern, roles.ERROR.pattern, roles.ERROR_CODE.pattern)
_CODES = any_of(roles.CODE.pattern, roles.ERROR_CODE.pattern, "error|faultcode")


def judge(data: Any, depth: int = 0) -> SoftError | None:
    if depth > _DEEPEST:
        return None
    if isinstance(data, list):
        return _judge_batch(data, depth)
    if not isinstance(data, dict):
        return None
    members = Members(data)
    if "jsonrpc" in members.values and not members.values.get("error"):
        return _judge_rpc_result(members.values.get("result"))
    if members.values.get("resourcetype") == "OperationOutcome":
        return _judge_fhir_outcome(members.values.get("issue"))
    for signal in signals.possible_among(tuple(members.values)):
        if seen := signal(members):
            return verdict(seen, data, started=signal is signals.failed_items)
    return _judge_inside(members, depth)


def verdict(seen: str, data: Any, *, started: bool = False) -> SoftError:
    members = Members(data if isinstance(data, dict) else {"error": data})
    errors = {name: value for name, value in members.named(roles.ERROR) if value is not True}
    error_leaves = first_leaves(errors)
    found = error_leaves + first_leaves(members.values)
    said = message_in(errors) or members.message or _first_text(error_leaves)
    evidence = [str(value) for name, value in error_leaves if isinstance(value, str)]
    for name, value in found:
        if _CODES.fullmatch(name) and roles.as_number(value):
            evidence.append(f"code {value}")
        elif (_EVIDENCE.fullmatch(name) or _CODES.fullmatch(name)) and isinstance(value, str):
            evidence.append(value)
    # With nothing else to go on, a name such as "timed_out" or "UnprocessedItems" gives the kind.
    evidence.append("" if said else seen)
    return failure(
        f"{seen}: {said}" if said and said not in seen else seen,
        "; ".join(text[:500] for text in dict.fromkeys(evidence)),
        retryable=_retry_advice(found),
        started=started or _shows_work(members),
    )


def _first_text(found: list[tuple[str, Any]]) -> str:
    return next((value for _, value in found if isinstance(value, str) and value), "")


def _retry_advice(found: list[tuple[str, Any]]) -> bool | None:
    for name, value in found:
        if roles.RETRY_ADVICE.fullmatch(name) and isinstance(value, bool):
            return value
    return any(roles.RETRY_DELAY.fullmatch(name) and value for name, value in found) or None


def _shows_work(members: Members) -> bool:
    """Partial data, a tally, a failed field or a function's crash all mean that something ran."""
    errors = members.values.get("errors")
    if isinstance(errors, list) and len(errors) > 1:
        return True
    return (
        members.has_payload
        or bool(members.subject)
        or bool(members.values.keys() & {"errortype", "stacktrace", "iserror"})
    )


def _judge_rpc_result(result: Any) -> SoftError | None:
    if isinstance(result, dict) and result.get("isError") is True:
        return verdict('"isError" is true', result)
    return None


def _judge_fhir_outcome(issues: Any) -> SoftError | None:
    for issue in issues if isinstance(issues, list) else ():
        if isinstance(issue, dict) and issue.get("severity") in ("error", "fatal"):
            return verdict("the outcome is an error", issue)
    return None


def _judge_batch(items: list[Any], depth: int) -> SoftError | None:
    """A list is data, unless it is a list of answers to calls."""
    if len(items) == 3 and items[0] == "error" and roles.as_number(items[1]):
        return verdict("the answer is an error", items[1:])
    if not items or not all(isinstance(item, dict) for item in items[:_MOST_ITEMS]):
        return None
    is_rpc = "jsonrpc" in items[0]
    found = None
    for item in items[:_MOST_ITEMS]:
        members = Members(item)
        is_entry = members.values.keys() & {"timestamp", "time", "ts"} or members.has_history
        is_answer = len(items) == 1 or members.named(_ANSWER)
        may_report = is_rpc or (is_answer and not is_entry and not members.has_identity)
        error = judge(item, _DEEPEST) if may_report and depth < _DEEPEST else None
        if error is None and not is_rpc:
            return None
        found = found or error
    return replace(found, rate_limit=False) if found and len(items) > 1 else found


def _judge_inside(members: Members, depth: int) -> SoftError | None:
    if members.has_identity or members.has_history:
        return None
    data = members.values.get("data")
    if isinstance(data, dict) and (error := _judge_mutations(data)):
        return error
    if signals.declares_success(members):
        return None
    inner = [value for _, value in members.named(_WRAPPER)]
    if len(members.values) == 1 and not inner:
        inner = [value for value in members.values.values() if _is_result_or_error(value)]
    if members.named(roles.ERROR_CODE):
        inner = []
    if isinstance(data, dict) and len(members.values) == 1 and not Members(data).subject:
        inner.append(data)
    inner += [value for _, value in members.named(_ITEM_RESULTS) if _is_one_answer(value)]
    for value in inner[:_MOST_WRAPPERS]:
        if isinstance(value, str) and depth == 0 and (loaded := load_json(value)) is not NOT_JSON:
            value = loaded
        if error := judge(value, depth + 1):
            return replace(error, rate_limit=False) if _shows_other_work(members) else error
    return None


def _shows_other_work(members: Members) -> bool:
    tallies = (roles.as_number(value) for _, value in members.named(roles.SUCCESS_FLAG))
    return bool(members.subject) or any(tallies)


def _is_result_or_error(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"result", "error"} and not value["result"]


def _is_one_answer(value: Any) -> bool:
    if not isinstance(value, list) or len(value) != 1 or not isinstance(value[0], dict):
        return False
    members = Members(value[0])
    return bool(members.named(roles.ERROR)) and phrases.complains(members.message.lower())


def _judge_mutations(data: dict[str, Any]) -> SoftError | None:
    """GraphQL mutations report a refusal inside their own result."""
    for name, result in Members(data).values.items():
        if not isinstance(result, dict):
            continue
        members = Members(result)
        if errors := members.values.get("usererrors"):
            return verdict('"userErrors" is set', errors, started=True)
        is_mutation = any(verb in name for verb in ("create", "update", "delete", "add", "send"))
        if is_mutation and (seen := signals.failed_flag(members) or signals.error_member(members)):
            return verdict(seen, result, started=True)
    return None

from datetime import UTC, datetime

from orchestration.core.util import exact_json
from workflows.language.preview import try_expression

NOW = datetime(2027, 6, 1, 12, tzinfo=UTC)
DATA = exact_json.loads("""{"input": {
    "price": "5", "fee": 2.50, "none": null, "zero": 0, "net-total": 8, "key": "b",
    "map": {"a": 1, "b": 2}, "rows": [{"n": 2, "at": {"x": "q"}}, {"n": 1, "at": {"x": "p"}}]
}}""")


def outcome(text, data=DATA):
    """The value as JSON text, in which its digits show, or else `unknown: …` or `error: …`."""
    ((kind, said),) = try_expression(text, data, NOW).items()
    return exact_json.dumps(said) if kind == "value" else f"{kind}: {said}"

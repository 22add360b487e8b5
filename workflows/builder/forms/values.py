"""Values as they stand in a form's field, and back."""

import json
from typing import Any

from orchestration.core.durations import parse_duration
from orchestration.core.errors import Invalid
from orchestration.core.values import is_id
from workflows.language.spelling import keyword


def show_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def show_flag(value: Any) -> str:
    return "yes" * (keyword(str(value)) in ("true", "yes", "on"))


def read_duration(text: str) -> str:
    parse_duration(text)
    return text


def read_count(text: str) -> int:
    if not is_id(text) or not int(text):
        raise Invalid("bad_count", "Use a whole number, 1 or more.")
    return int(text)

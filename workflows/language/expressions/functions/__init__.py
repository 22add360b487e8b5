"""The functions that expressions can call. An app adds its own with `register`."""

from workflows.language.expressions.functions import (  # noqa: F401 - they register themselves
    formats,
    lists,
    numbers,
    text,
    times,
)
from workflows.language.expressions.functions.registry import Function, register, registered

__all__ = ["Function", "register", "registered"]

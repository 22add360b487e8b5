"""A `Finding`: what is wrong with a workflow file, where, and how to mend it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from workflows.language.paths import Location

Severity = Literal["error", "warning"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    code: str
    severity: Severity = "error"
    step: str | None = None
    line: int | None = None
    message: str
    fix: str
    steps: tuple[str, ...] = ()  # the members of a loop
    accepted: str | None = None  # the reason, if another tool's file accepts it
    at: Location = field(default=(), compare=False)  # the value at fault, or else its step

    def as_json(self) -> dict[str, Any]:
        return (
            {
                "code": self.code,
                "severity": self.severity,
                "step": self.step,
                "line": self.line,
                "message": self.message,
                "fix": self.fix,
            }
            | ({"steps": list(self.steps)} if self.steps else {})
            | ({} if self.accepted is None else {"reason": self.accepted})
        )


class Unusable(Exception):
    """Reading cannot go on, so this finding is the only one."""

    def __init__(self, code: str, line: int, message: str, fix: str) -> None:
        super().__init__(message)
        self.finding = Finding(code=code, line=line, message=message, fix=fix)

"""Where one run has been."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Trace:
    visits: Mapping[str, int]
    edges: Collection[tuple[str, str]]  # (step, exit label or "limit") for each exit taken
    stop: str | None  # the step the run is at, or ended on
    status: str  # running, waiting, blocked, succeeded, failed or cancelled

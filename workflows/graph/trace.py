"""Where one run has been."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Trace:
    visits: Mapping[str, int]
    edges: Collection[tuple[str, str]]  # (step, exit label or "limit") for each exit taken
    stop: str | None  # the step the run is at, or ended on
    status: str  # running, waiting, blocked, succeeded, failed or cancelled
    inside: Mapping[str, str] = field(default_factory=dict)  # the status at steps in bodies
    tags: Mapping[str, str] = field(default_factory=dict)  # what to say there, if not the status

    def status_at(self, node: str) -> str | None:
        return self.status if node == self.stop else self.inside.get(node)

"""What detection answers."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class SoftError:
    kind: Literal["transient", "persistent"]
    reason: str
    # The partner turned the request away unprocessed, so even a write is safe to resend.
    rate_limit: bool = False
    # Our account with the provider is out of credit, so every call would fail.
    no_credit: bool = False

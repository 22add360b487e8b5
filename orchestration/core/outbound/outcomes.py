"""The public import path of `Outcome` and `Verdict`, for actions in apps of your own."""

from orchestration.core.outcomes import (
    Blame,
    Outcome,
    Verdict,
    outage_title,
    refused_here,
    unanswered,
)

__all__ = ["Blame", "Outcome", "Verdict", "outage_title", "refused_here", "unanswered"]

"""Decides whether the body of a 2xx response reports that the call failed."""

from orchestration.core.outbound.soft_errors.detection import detect, explain, out_of_credit
from orchestration.core.outbound.soft_errors.verdict import SoftError

__all__ = ["SoftError", "detect", "explain", "out_of_credit"]

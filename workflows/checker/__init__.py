"""Finds the ways in which a workflow could stop silently, loop for ever or fire twice."""

from workflows.checker.names import Site
from workflows.checker.report import Report, check
from workflows.checker.worst_case import WorstCase
from workflows.language.findings import Finding

__all__ = ["Finding", "Report", "Site", "WorstCase", "check"]

"""Reads the processor time and the memory of a process and its descendants."""

import os
import re
from contextlib import suppress
from pathlib import Path

from tests.support.site import family


def _reports(pid, name):
    for each in family(pid):
        with suppress(OSError):  # it has just ended
            yield Path(f"/proc/{each}/{name}").read_text()


def cpu_seconds(pid):
    """With that of children which have ended."""
    fields = (each.rpartition(")")[2].split()[11:15] for each in _reports(pid, "stat"))
    return sum(int(ticks) for each in fields for ticks in each) / os.sysconf("SC_CLK_TCK")


def megabytes(pid, measure="VmHWM"):
    """Of the largest: the most that it has held, or with VmRSS what it holds now."""
    found = (re.search(rf"{measure}:\s+(\d+)", each) for each in _reports(pid, "status"))
    return round(max(int(each[1]) for each in found if each) / 1024)

"""Starts other opsconsole processes, and waits to be told to stop."""

import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from orchestration.core.queue.supervisor import Supervisor

_PACKAGES = Path(__file__).resolve().parents[3]


def child_environment(**more: str) -> dict[str, str]:
    """Makes a child import this very copy of the code, from any working folder."""
    path = [str(_PACKAGES), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(path), "PYTHONSAFEPATH": "1", **more}


def supervised_cluster(**environment: str) -> Supervisor:
    command = [sys.executable, "-m", "django", "qcluster"]
    return Supervisor(command, child_environment(**environment))


def until_stopped(check: Callable[[], None]) -> None:
    """Calls `check` a few times a second until Ctrl-C, SIGTERM or SIGHUP."""
    stops: list[int] = []

    def stop(number: int, frame: object) -> None:
        if stops and number == signal.SIGINT:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait for calls in flight
        stops.append(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, SIGHUP is ignored on purpose.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    while not stops:
        check()
        time.sleep(0.2)

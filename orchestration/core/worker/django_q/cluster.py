"""The tasks that a django-q2 cluster runs, and the supervisor that restarts a hung cluster."""

import gc
import logging
import mmap
import os
import random
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache

from django.db import Error, connection

from orchestration.core.actions import MAX_TIMEOUT
from orchestration.core.queue import heartbeat
from orchestration.core.worker.drain import Drain

PULSE_FD = "OPSCONSOLE_PULSE_FD"
PULSE_SECONDS = 2.0
# A drain or broker that has shown no life for this long is taken for gone.
SILENCE_SECONDS = 3.0
# A drain that is this long over one turn no longer vouches for its cluster.
STUCK_SECONDS = 120.0
CLAIM_SECONDS = 1800
DRAIN_TIMEOUT = CLAIM_SECONDS + int(MAX_TIMEOUT.total_seconds()) + 300

# Made before the cluster forks, so its processes share it. It has no lock, because a process
# that is killed while holding one would hang the rest.
_stamps = memoryview(mmap.mmap(-1, mmap.PAGESIZE)).cast("d")
_BROKER, _PULSE, _REFUSING, _FIRST_SLOT = 0, 1, 2, 3
logger = logging.getLogger(__name__)
START_SECONDS = 60.0
HUNG_SECONDS = 10.0
STOP_SECONDS = 35.0


def name_of(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


NAME = name_of(os.getpid())


def _age(stamp: int) -> float:
    return time.monotonic() - _stamps[stamp] if _stamps[stamp] else float("inf")


def note_broker_alive() -> None:
    _stamps[_BROKER] = time.monotonic()


def note_refusing(is_refusing: bool) -> None:
    """Drains under way wind down, and the next heartbeat brings the news at once."""
    _stamps[_REFUSING], _stamps[_PULSE] = is_refusing, 0


def pulse_is_due() -> bool:
    return _age(_PULSE) > PULSE_SECONDS


def free_slot(slots: int) -> int | None:
    every = range(_FIRST_SLOT, min(_FIRST_SLOT + slots, len(_stamps)))
    return next((slot for slot in every if _age(slot) > SILENCE_SECONDS), None)


def occupy(slot: int) -> None:
    _stamps[slot] = time.monotonic()


def drain(slot: int, lanes: Sequence[str], due: Sequence[str] = ()) -> None:
    """Works until nothing is due. It holds no state, so running it twice does no harm."""
    # Staggered, so that a busy cluster's drains do not all wind down together.
    last_claim = time.monotonic() + CLAIM_SECONDS * random.uniform(0.5, 1)

    def may_claim() -> bool:
        occupy(slot)
        if _stamps[_REFUSING]:
            return False
        if pulse_is_due():
            _stamps[_PULSE] = time.monotonic()
            heartbeat.beat(NAME, lanes)
        # The broker falls silent when the cluster is stopping.
        return time.monotonic() < last_claim and _age(_BROKER) < SILENCE_SECONDS

    _settle_in()
    with _pulsing(slot):
        Drain(lanes, may_claim, due=due).run()


def stand_by(slot: int, lanes: Sequence[str], refusal: str) -> None:
    """Takes a drain's place while no job may be taken: the cluster is not hung, and says why."""
    _stamps[_PULSE] = time.monotonic()
    with _pulsing(slot):
        try:
            heartbeat.beat(NAME, lanes, refusal)
        except Error:  # it may be away, or have no such table yet
            connection.close()


@contextmanager
def _pulsing(slot: int) -> Iterator[None]:
    ended = threading.Event()
    occupy(slot)
    threading.Thread(target=_pulse, args=[slot, ended], daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        _stamps[slot] = 0


@cache
def _settle_in() -> None:
    """Once for each process: what start-up loaded is never searched for garbage again."""
    gc.freeze()
    # Full searches are cheap now. Without both lines, garbage would wait 100,000 runs for one.
    gc.collect()
    gc.set_threshold(50_000, 10, 0)


def _pulse(slot: int, ended: threading.Event) -> None:
    """In a thread, so that the supervisor does not take a slow database for a hung cluster."""
    while descriptor := os.environ.get(PULSE_FD):
        with suppress(OSError):
            os.write(int(descriptor), b".")
        if ended.wait(PULSE_SECONDS) or _age(slot) > STUCK_SECONDS:
            return


class Supervisor:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._command = command
        self._environment = environment
        self._start()

    def check(self) -> None:
        """Restarts the cluster if it has exited or its pulse has stopped. Call it often."""
        with suppress(BlockingIOError):
            if os.read(self._pulses, 4096):
                self._give_up_at = time.monotonic() + HUNG_SECONDS
        exited = self.process.poll() is not None
        if exited or time.monotonic() > self._give_up_at:
            logger.error("The cluster %s; restarting it", "exited" if exited else "is hung")
            self._kill()
            self._start()

    def stop(self) -> None:
        """Gives calls in flight time to end, and then stops everything."""
        try:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(STOP_SECONDS)
        finally:
            self._kill()

    def _start(self) -> None:
        self._pulses, theirs = os.pipe()
        os.set_blocking(self._pulses, False)
        os.set_blocking(theirs, False)
        self.process = subprocess.Popen(
            self._command,
            env={**self._environment, PULSE_FD: str(theirs)},
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs],
            start_new_session=True,  # its own process group, so all of it can be ended at once
        )
        os.close(theirs)
        self._give_up_at = time.monotonic() + START_SECONDS

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._pulses)
        with suppress(Error):
            heartbeat.forget(name_of(self.process.pid))
        connection.close()

"""The tasks that a django-q2 cluster runs, and the supervisor that restarts a hung cluster."""

import faulthandler
import gc
import logging
import mmap
import os
import random
import resource
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Self

from django.db import Error, connection

from orchestration.core.db import storage
from orchestration.core.outbound.timeouts import process_is_clogged
from orchestration.core.queue import heartbeat
from orchestration.core.worker.drain import Drain

PULSE_FD = "OPSCONSOLE_PULSE_FD"
PULSE_SECONDS = 2.0
# A drain or broker that has shown no life for this long is taken for gone.
SILENCE_SECONDS = 3.0
# A drain that is this long over one turn no longer vouches for its cluster.
STUCK_SECONDS = 120.0
# One that is this long over it is ended, with its process.
FATAL_SECONDS = 900.0
CLAIM_SECONDS = 1800
# After a spell with no commit, leases that ran out are left this long for their holders to renew.
RENEWAL_SECONDS = 2.0
_MOST_FILES = 10_000  # each call in flight is a socket, and 1,024 is a common default

# Made before the cluster forks, so its processes share it. It has no lock, because a process
# that is killed while holding one would hang the rest.
_stamps = memoryview(mmap.mmap(-1, mmap.PAGESIZE)).cast("d")
_BROKER, _PULSE, _REFUSING, _RETIRING = range(4)
_COMMITTED, _COMMITTING_SINCE, _WRITE_FAILED, _OUTAGE_LOGGED, _FIRST_SLOT = range(4, 9)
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
        pulse.note_alive()
        # One at a time, because the cluster has one spare process to take its place.
        if not pulse.has_slot or (_age(_RETIRING) > SILENCE_SECONDS and process_is_clogged()):
            _stamps[_RETIRING] = time.monotonic()
            pulse.free_slot()
            return False
        if _stamps[_REFUSING]:
            return False
        if pulse_is_due():
            _beat(lanes)
        # The broker falls silent when the cluster is stopping.
        return time.monotonic() < last_claim and _age(_BROKER) < SILENCE_SECONDS

    _settle_in()
    with _Pulse(slot) as pulse:
        Drain(lanes, may_claim, due=due, may_take_over=_may_take_over, on_outage=_note_outage).run()
        is_retiring = not pulse.has_slot
    if is_retiring or process_is_clogged():
        _end_process("Actions have hung in this worker")


def _beat(lanes: Sequence[str]) -> None:
    _stamps[_PULSE] = time.monotonic()
    is_failing = _age(_WRITE_FAILED) < SILENCE_SECONDS
    heartbeat.beat(NAME, lanes, storage.NO_WRITES if is_failing else "")
    if _age(_COMMITTED) > PULSE_SECONDS + SILENCE_SECONDS:
        _stamps[_COMMITTING_SINCE] = time.monotonic()
    _stamps[_COMMITTED] = time.monotonic()


def _may_take_over() -> bool:
    """While nobody could commit, nobody could renew a lease, and its holder may have a reply."""
    is_committing = _age(_COMMITTED) < PULSE_SECONDS + SILENCE_SECONDS
    return is_committing and _age(_COMMITTING_SINCE) > RENEWAL_SECONDS


def _note_outage(error: BaseException) -> None:
    _stamps[_COMMITTING_SINCE] = time.monotonic()
    if storage.is_write_failure(error):
        _stamps[_WRITE_FAILED] = time.monotonic()
    if _age(_OUTAGE_LOGGED) > 30:
        _stamps[_OUTAGE_LOGGED] = time.monotonic()
        logger.warning("The database cannot be used; holding on to results: %s", error)


def _end_process(cause: str) -> None:
    """django-q2 starts another. An ordinary exit would wait for the hung threads."""
    logger.error("%s, so its process is replaced", cause)
    faulthandler.dump_traceback()
    os._exit(1)


def stand_by(slot: int, lanes: Sequence[str], refusal: str) -> None:
    """Takes a drain's place while no job may be taken: the cluster is not hung, and says why."""
    _stamps[_PULSE] = time.monotonic()
    with _Pulse(slot):
        try:
            heartbeat.beat(NAME, lanes, refusal)
        except Error:  # it may be away, or have no such table yet
            connection.close()


class _Pulse:
    """Holds a slot, and from a thread tells the supervisor that a slow task is not a hung one."""

    def __init__(self, slot: int) -> None:
        self._slot, self.has_slot, self._ended = slot, True, threading.Event()

    def __enter__(self) -> Self:
        self.note_alive()
        threading.Thread(target=self._keep_pulsing, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self.free_slot()

    def note_alive(self) -> None:
        self._alive_at = time.monotonic()
        if self.has_slot:
            occupy(self._slot)

    def free_slot(self) -> None:
        if self.has_slot:
            _stamps[self._slot], self.has_slot = 0, False

    def _keep_pulsing(self) -> None:
        descriptor = os.environ.get(PULSE_FD)
        while True:
            silent_for = time.monotonic() - self._alive_at
            if silent_for > FATAL_SECONDS:
                _end_process("A turn has hung in this worker")
            if descriptor and silent_for < STUCK_SECONDS:
                with suppress(OSError):
                    os.write(int(descriptor), b".")
            if self._ended.wait(PULSE_SECONDS):
                return


@cache
def _settle_in() -> None:
    """Once for each process: what start-up loaded is never searched for garbage again."""
    gc.freeze()
    # Full searches are cheap now. Without both lines, garbage would wait 100,000 runs for one.
    gc.collect()
    gc.set_threshold(50_000, 10, 0)
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(_MOST_FILES, most)), most))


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

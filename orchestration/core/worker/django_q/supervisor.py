"""Keeps a django-q2 cluster alive. Killing one idle worker can hang a cluster for good."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from django.db import Error, connection

from orchestration.core.queue import heartbeat
from orchestration.core.worker.django_q import cluster

logger = logging.getLogger(__name__)

START_SECONDS = 60.0
HUNG_SECONDS = 10.0
STOP_SECONDS = 35.0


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
            env={**self._environment, cluster.PULSE_FD: str(theirs)},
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
            heartbeat.forget(cluster.name_of(self.process.pid))
        connection.close()

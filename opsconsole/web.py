"""gunicorn's settings: `gunicorn --config python:opsconsole.web`. Its own options override them."""

from typing import Any

from gunicorn import glogging  # type: ignore[import-untyped]

from opsconsole import environment
from opsconsole.monitoring import logs
from orchestration.core.db import request_slots

# Imported before the web processes are forked, so that they share its counts.
from orchestration.core.util import shared_counts  # noqa: F401


class Logger(glogging.Logger):  # type: ignore[misc]
    """Hands gunicorn's lines to our handler, in the master process too."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        logs.start(logs.configuration())
        for log in (self.error_log, self.access_log):
            log.handlers.clear()
            log.propagate = True


def post_fork(server: Any, worker: Any) -> None:
    """`threads` is how many requests work at once. Those that wait for a run get further ones."""
    working = worker.cfg.threads
    is_threaded = hasattr(worker, "get_thread_pool")
    waiters = environment.whole_number("OPSCONSOLE_WAITERS", 100, least=0) if is_threaded else 0
    worker.cfg.set("threads", working + waiters)
    request_slots.configure(slots=working * is_threaded, waiters=waiters)


wsgi_app = "opsconsole.wsgi"
logger_class = Logger
control_socket_disable = True
threads = 8

"""gunicorn's settings: `gunicorn --config python:opsconsole.web`. Its own options override them."""

from typing import Any

from gunicorn import glogging  # type: ignore[import-untyped]

from opsconsole.monitoring import logs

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


wsgi_app = "opsconsole.wsgi"
logger_class = Logger
control_socket_disable = True
threads = 8

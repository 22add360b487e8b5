"""Formats logs as text or JSON for standard error, without needing Django's settings."""

import io
import json
import logging
import logging.config
import re
import sys
import threading
from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from opsconsole import environment
from orchestration.core.crypto import redaction

_FAILURE = re.compile(r"Traceback|[\w.]*(Error|Exception)\b")


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return redaction.scrub(super().format(record))


class JsonFormatter(logging.Formatter):
    """Leaves out a record's extras, among which Django puts whole requests."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process,
            "message": redaction.scrub(record.getMessage()),
        }
        if record.exc_info:
            entry["exception"] = redaction.scrub(self.formatException(record.exc_info))
        return json.dumps(entry)


class _StrayLines(io.TextIOBase):
    """Stands in for standard error, so that what is printed there is JSON too."""

    _unfinished = ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in filter(str.strip, lines):
            level = logging.ERROR if _FAILURE.match(line) else logging.INFO
            # Not through a logger: a handler that fails reports to standard error.
            record = logging.LogRecord("stderr", level, "", 0, line, None, None)
            if sys.__stderr__:
                sys.__stderr__.write(JsonFormatter().format(record) + "\n")
        return len(text)

    def fileno(self) -> int:
        return 2


def _log_uncaught(kind: Any, error: Any, trace: Any) -> None:
    if kind is not SystemExit:
        logging.getLogger("uncaught").critical(kind.__name__, exc_info=(kind, error, trace))


def configuration() -> dict[str, Any]:
    formatters = {"text": TextFormatter, "json": JsonFormatter}
    chosen = ",".join(environment.items("OPSCONSOLE_LOG_FORMAT")) or "text"
    if chosen.lower() not in formatters:
        raise ImproperlyConfigured(f"OPSCONSOLE_LOG_FORMAT must be text or json, not {chosen!r}.")
    handler = {"class": "logging.StreamHandler", "stream": "ext://sys.__stderr__"}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"chosen": {"()": formatters[chosen.lower()]}},
        "handlers": {"stderr": {**handler, "formatter": "chosen"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "django.request": {"level": "ERROR"},
            # Apprise logs the route it failed on, and a route holds its secret.
            "apprise": {"handlers": [], "propagate": False},
        },
    }


def start(config: dict[str, Any]) -> None:
    logging.config.dictConfig(config)
    if config["formatters"]["chosen"]["()"] is JsonFormatter:
        logging.captureWarnings(True)
        sys.excepthook = _log_uncaught
        threading.excepthook = lambda failure: _log_uncaught(*failure[:3])
        sys.stderr = _StrayLines()

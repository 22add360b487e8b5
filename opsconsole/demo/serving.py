"""Serves a pretend JSON service on loopback."""

import json
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

Answer = tuple[int, Any]


class PretendService(ABC):
    def __init__(self) -> None:
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @abstractmethod
    def read(self, path: str, query: dict[str, str]) -> Answer: ...

    @abstractmethod
    def write(self, path: str, body: dict[str, Any], key: str) -> Answer: ...


def _handler_for(service: PretendService) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            self._answer(*service.read(url.path, dict(parse_qsl(url.query))))

        def do_POST(self) -> None:
            try:
                body = dict(
                    json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
                )
            except (ValueError, TypeError):
                self._answer(400, {"error": "the body must be a JSON object"})
                return
            key = self.headers.get("Idempotency-Key", "")
            self._answer(*service.write(urlsplit(self.path).path, body, key))

        def _answer(self, status: int, body: Any) -> None:
            content = json.dumps(body).encode()
            with suppress(OSError):  # the caller may have timed out
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler

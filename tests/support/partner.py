"""A scripted partner on loopback, which records what it is sent."""

import json
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

DROP = "drop the connection"
HANG = "hang until released"


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes
    at: float = field(default_factory=time.monotonic)

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def key(self):
        return self.headers.get("idempotency-key")


def query_of(request):
    return dict(parse_qsl(urlsplit(request.target).query))


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # callers do give up, and die
            super().handle_error(request, address)


class Partner:
    protocol = "HTTP/1.0"

    def __init__(self, tls=None):
        self.requests = []
        self.release = threading.Event()
        self._scripts = {}
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), self._handler())
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.release.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, path, *answers):
        """Each is (status, body[, headers]), DROP, HANG or a function. The last one repeats."""
        self._scripts[path] = list(answers)

    def sent(self, path):
        return [request for request in self.requests if urlsplit(request.target).path == path]

    def _script_for(self, path):
        return self._scripts.get(path, [(200, {"id": 1})])

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            script = self._script_for(urlsplit(request.target).path)
            answer = script.pop(0) if len(script) > 1 else script[0]
        if answer == HANG:
            self.release.wait(60)
            return 201, {"id": 1}
        return answer(request) if callable(answer) else answer

    def _handler(partner):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = partner.protocol

            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                headers = {name.lower(): value for name, value in self.headers.items()}
                answer = partner._answer(Request(self.command, self.path, headers, body))
                if answer == DROP:
                    self.close_connection = True
                    return
                status, payload, *extra = answer
                content = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
                headers = {"Content-Type": "application/json", "Content-Length": len(content)}
                with suppress(OSError):
                    self.send_response(status)
                    for name, value in (headers | dict(*extra)).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

            def log_message(self, *args):
                pass

        return Handler

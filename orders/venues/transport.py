"""Sends ccxt's requests through our HTTP client, with its deadline and its address guard."""

import io
from dataclasses import dataclass
from typing import Any

import httpx2
import requests
from requests.adapters import HTTPAdapter

from orchestration.core.outbound.http import transport
from orchestration.core.outbound.http.answers import Answer
from orchestration.core.outbound.http.sockets import seconds_left

LARGEST_ANSWER = 64 * 1024 * 1024  # a list of markets can pass 10 MB


@dataclass
class SentRequest:
    method: str
    text: str  # its address and body
    answer: Answer | None = None


class Transport(HTTPAdapter):
    """Keeps a list of the requests that left, or may have."""

    def __init__(self, *, deadline: float, allow_private: bool) -> None:
        super().__init__()
        self.deadline, self.allow_private = deadline, allow_private
        self.sent: list[SentRequest] = []
        self.kept_the_deadline = True

    def attach(self, session: requests.Session) -> None:
        session.max_redirects = 0  # following one could place an order again
        for scheme in ("http://", "https://"):
            session.mount(scheme, self)

    def send(  # type: ignore[override]
        self, request: requests.PreparedRequest, **options: Any
    ) -> requests.Response:
        body = request.body or b""
        content = body.encode() if isinstance(body, str) else body
        assert isinstance(content, bytes)
        method, url = str(request.method), str(request.url)
        sent = SentRequest(method, f"{url} {content.decode(errors='replace')}")
        if options["proxies"] or options["verify"] is not True:
            return self._send_as_requests_does(request, sent, options)
        headers = {name: str(value) for name, value in request.headers.items()}
        try:
            sent.answer = transport.exchange(
                transport.Request(method, httpx2.URL(url), headers, content),
                allow_private=self.allow_private,
                deadline=self.deadline,
                most_bytes=LARGEST_ANSWER,
            )
        except transport.NoAnswer as failure:
            if failure.sent:
                self.sent.append(sent)
            raise
        self.sent.append(sent)
        if sent.answer.too_large or sent.answer.unknown_coding:
            raise transport.NoAnswer("The exchange's answer cannot be read", sent=True)
        return _as_response(sent.answer, request)

    def _send_as_requests_does(
        self, request: requests.PreparedRequest, sent: SentRequest, options: dict[str, Any]
    ) -> requests.Response:
        """For settings that our client lacks. A timeout here does not stop a request leaving."""
        options["timeout"] = seconds_left(self.deadline)
        self.kept_the_deadline = False
        self.sent.append(sent)
        response = super().send(request, **options)
        headers = {name.lower(): value for name, value in response.headers.items()}
        sent.answer = Answer(response.status_code, headers, response.text)
        return response


def _as_response(answer: Answer, request: requests.PreparedRequest) -> requests.Response:
    response = requests.Response()
    response.status_code, response.reason = answer.status, ""
    response.request, response.url = request, str(request.url)
    response.headers.update(answer.headers)
    response.raw = io.BytesIO(answer.text.encode())
    return response

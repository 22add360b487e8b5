"""Posts signed orders to a webhook from 16 clients, and times them until the last run has ended."""

import json
import re
import socket
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from urllib.parse import urlsplit

from standardwebhooks import Webhook

CLIENTS, ORDERS, WARM_UP, WRITES = 16, 2000, 200, 2
SECRET = "whsec_" + "YmVuY2htYXJr" * 3
PATH = "/api/v1/hooks/orders/"


def order(number):
    """5 KB of JSON."""
    lines = [
        {
            "sku": f"SKU-{n:05}",
            "title": f"Article {n}, " + "in grey wool " * 9,
            "quantity": 1 + n % 3,
            "price": 19.95 + n,
        }
        for n in range(26)
    ]
    customer = {"email": "buyer@example.com", "country": "NL", "note": "Leave it at the door."}
    return json.dumps({"number": number, "customer": customer, "lines": lines})


def _request(host, number):
    body, name, now = order(number), str(uuid.uuid4()), datetime.now(UTC)
    head = [
        f"POST {PATH} HTTP/1.1",
        f"Host: {host}",
        "Content-Type: application/json",
        f"Content-Length: {len(body)}",
        f"webhook-id: {name}",
        f"webhook-timestamp: {int(now.timestamp())}",
        f"webhook-signature: {Webhook(SECRET).sign(name, now, body)}",
    ]
    return "\r\n".join([*head, "", body]).encode()


def _post_all(address, requests):
    """On a bare socket, so that the clients take little of the cores that they share."""
    with socket.create_connection((address.hostname, address.port)) as link:
        answers = link.makefile("rb")
        for request in requests:
            link.sendall(request)
            head = b"".join(iter(answers.readline, b"\r\n"))
            body = answers.read(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            assert head.startswith(b"HTTP/1.1 201"), head + body


def _rate(url, is_idle, count):
    address = urlsplit(url)
    requests = [_request(address.netloc, number) for number in range(count)]
    began, left = time.perf_counter(), iter(requests)
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(lambda _: _post_all(address, left), range(CLIENTS)))
    while not is_idle():
        time.sleep(0.025)
    return count / (time.perf_counter() - began)


def measure(url, is_idle):
    """Runs a second. The requests are signed before the clock starts."""
    _rate(url, is_idle, WARM_UP)
    return _rate(url, is_idle, ORDERS)

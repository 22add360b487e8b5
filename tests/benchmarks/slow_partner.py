"""A partner that answers each write after 50 ms, and costs little itself.

It prints its port. `GET /count` gives how many writes came, and how many different keys they had.
`GET /crawl` takes 10 s, and `GET /large` gives 20 KB that cannot be compressed.
"""

import asyncio
import json
import re
import secrets

DELAY = 0.05
keys = []


def answer(body):
    head = (
        f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return (head + body).encode()


class Partner(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.held = transport, b""

    def data_received(self, data):
        self.held += data
        head, end, body = self.held.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        if not end or len(body) < int(length[1] if length else 0):
            return
        self.held = b""
        later = asyncio.get_running_loop().call_later
        if head.startswith(b"GET /crawl"):
            later(10, self.transport.write, answer('{"id": 1}'))
        elif head.startswith(b"GET /large"):
            self.transport.write(answer(json.dumps({"text": secrets.token_urlsafe(15_000)})))
        elif head.startswith(b"GET"):
            self.transport.write(answer(json.dumps([len(keys), len(set(keys))])))
            keys.clear()
        else:
            keys.append(re.search(rb"(?i)idempotency-key: (\S+)", head)[1])
            later(DELAY, self.transport.write, answer('{"id": 1}'))


async def main():
    server = await asyncio.get_running_loop().create_server(Partner, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())

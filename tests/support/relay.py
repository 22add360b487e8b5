"""Stands between a client and a database, and interferes with commits."""

import re
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Relay:
    """A session that has sent one of the words in `faults` has that fault at its COMMIT, once.

    `before` keeps the commit from the server, and `after` its answer from the client. With
    `holds`, the client is left waiting, and otherwise it is hung up on.
    """

    def __init__(self, port, *, holds=False):
        self.faults, self.struck = {}, []
        relay = self

        class Session(BaseRequestHandler):
            is_mute = False

            def handle(self):
                with socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
                    threading.Thread(target=self.answer, args=[server], daemon=True).start()
                    try:
                        self.ask(server)
                    finally:
                        server.shutdown(socket.SHUT_RDWR)

            def ask(self, server):
                word = None
                while data := self.request.recv(65536):
                    word = next(
                        (each for each in list(relay.faults) if each.encode() in data), word
                    )
                    if word not in relay.faults or not re.search(rb"COMMIT\0?$", data):
                        server.sendall(data)
                        continue
                    self.answered, self.is_mute = threading.Event(), True
                    if relay.faults.pop(word) == "after":
                        server.sendall(data)
                        self.answered.wait(10)
                    relay.struck.append(word)
                    while holds and self.request.recv(65536):
                        pass
                    return

            def answer(self, server):
                with suppress(OSError):
                    while data := server.recv(65536):
                        if self.is_mute:
                            self.answered.set()
                        else:
                            self.request.sendall(data)

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Session)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

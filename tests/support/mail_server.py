"""A scripted SMTP server on loopback, for the faults that a real one cannot be made to have."""

import email
import email.policy
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

DROP, HANG = "drop", "hang"
END = "."  # of a message


class MailServer:
    def __init__(self):
        self.messages, self.lines = [], []
        self.script = {}  # by how a command starts, the answers to give in turn
        self.release = threading.Event()
        server = self

        class Session(StreamRequestHandler):
            def handle(self):
                with suppress(OSError):
                    self.converse()

            def converse(self):
                self.answer("HELLO", "220 ready")
                for raw in self.rfile:
                    server.lines.append(line := raw.decode().strip())
                    is_data = line.upper() == "DATA"
                    if self.answer(line, "354 go on" if is_data else "250 ok").startswith("354"):
                        self.read_message()
                        self.answer(END, "250 queued")

            def read_message(self):
                lines = []
                while (line := self.rfile.readline()) != b".\r\n":
                    if not line:
                        raise ConnectionError
                    lines.append(line.removeprefix(b"."))
                message = email.message_from_bytes(b"".join(lines), policy=email.policy.default)
                server.messages.append(message)

            def answer(self, line, usual):
                scripted = (
                    each
                    for start, each in server.script.items()
                    if line.lower().startswith(start.lower())
                )
                waiting = next(scripted, None)
                said = waiting.pop(0) if waiting else usual
                if said == HANG:
                    server.release.wait(30)
                if said in (DROP, HANG):
                    raise ConnectionError
                self.wfile.write(f"{said}\r\n".encode())
                return said

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Session)
        self._server.daemon_threads = True
        self.url = f"smtp://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.release.set()
        self._server.shutdown()
        self._server.server_close()

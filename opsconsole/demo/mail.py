"""The demo's pretend mail server on loopback. It saves each message in a folder, and sends none."""

import threading
import uuid
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Self


class PretendMailServer:
    def __init__(self, folder: Path) -> None:
        class Session(StreamRequestHandler):
            def handle(self) -> None:
                self.wfile.write(b"220 pretend\r\n")
                for line in self.rfile:
                    if line.upper().startswith(b"DATA"):
                        self.wfile.write(b"354 go on\r\n")
                        self.save()
                    self.wfile.write(b"250 ok\r\n")

            def save(self) -> None:
                folder.mkdir(exist_ok=True)
                with (folder / f"{uuid.uuid4()}.eml").open("wb") as message:
                    while (line := self.rfile.readline()) not in (b".\r\n", b""):
                        message.write(line.removeprefix(b"."))

        self._server = ThreadingTCPServer(("127.0.0.1", 0), Session)
        self._server.daemon_threads = True
        self.url = f"smtp://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

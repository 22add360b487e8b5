import socket
import threading
import time

import httpx2

from orchestration.core.outbound import wire


def test_a_connection_is_used_again_until_the_partner_hangs_up():
    served, hung_up = [], threading.Event()

    def serve(listener):
        for requests in (2, 1):
            with listener.accept()[0] as peer:
                for _ in range(requests):
                    peer.recv(65536)
                    served.append(peer.getpeername())
                    peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
            hung_up.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        request = httpx2.Request("GET", f"http://127.0.0.1:{listener.getsockname()[1]}/")
        for number in range(3):
            assert number < 2 or hung_up.wait(10)
            assert (
                wire.exchange(request, allow_private=True, deadline=time.monotonic() + 10).text
                == "ok"
            )
    assert served[0] == served[1] != served[2]

"""A TCP proxy on loopback, in front of a test's own service, that spoils the requests it is told to."""

import socket
import struct
import threading
from contextlib import suppress

_UNAVAILABLE = b"HTTP/1.1 503 Service Unavailable\r\nContent-Length: 4\r\nConnection: close\r\n\r\ndown"


class FaultyProxy:
    """`faults` maps a part of a request's first line to what becomes of each such request, until it is removed:

    reset      the connection is reset, and the service never sees the request
    503        the proxy answers by itself
    stall      the request's first bytes go through, and then nothing
    lose       the service gets the request, and the connection is reset in place of the answer
    cut        the answer ends after half of its first piece
    """

    def __init__(self, service_port):
        self.faults, self.requests, self.spoiled = {}, [], []
        self._service_port, self._sockets = service_port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for one in (self._listener, *self._sockets):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._service_port))
                self._sockets += [client, server]
                current = {"fault": None}
                for direction in (self._requests, self._answers):
                    threading.Thread(target=direction, args=(client, server, current), daemon=True).start()

    def _requests(self, client, server, current):
        with suppress(OSError):
            while data := client.recv(2**16):
                if data.startswith((b"GET /", b"POST /", b"DELETE /")):
                    self.requests.append(line := data.partition(b"\r")[0].decode())
                    current["fault"] = next((fault for part, fault in dict(self.faults).items() if part in line), None)
                    if current["fault"] in ("reset", "503", "stall"):
                        self.spoiled.append(line)
                    if current["fault"] == "stall":
                        server.sendall(data[:20])
                if current["fault"] == "reset":
                    return _reset(client)
                if current["fault"] == "503":
                    current["fault"] = "stall"
                    client.sendall(_UNAVAILABLE)
                if current["fault"] != "stall":
                    server.sendall(data)
            server.shutdown(socket.SHUT_WR)
        return None

    def _answers(self, client, server, current):
        with suppress(OSError):
            while (data := server.recv(2**16)) and current["fault"] not in ("lose", "cut"):
                client.sendall(data)
            if data:
                self.spoiled.append(current["fault"])
            if current["fault"] == "lose":
                return _reset(client)
            if data:
                head, _, body = data.partition(b"\r\n\r\n")
                body = body or server.recv(2**16)
                client.sendall(head + b"\r\n\r\n" + body[: len(body) // 2])
            client.shutdown(socket.SHUT_RDWR)
        return None


def _reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.shutdown(socket.SHUT_RD)  # wakes the thread that reads it, which would keep it open
    connection.close()

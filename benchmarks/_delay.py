"""A relay on loopback that makes a server seem further away.

    python -m benchmarks._delay PORT SERVER_PORT SECONDS

What a client sends reaches the server that much later, so each round trip gains it once.
"""

import selectors
import socket
import sys
import time
from collections import deque
from contextlib import suppress


def relay(port: int, server_port: int, seconds: float) -> None:
    # `select` wakes to the microsecond, where `epoll` would round up to the next millisecond.
    door, ready = socket.create_server(("127.0.0.1", port)), selectors.SelectSelector()
    ready.register(door, selectors.EVENT_READ)
    on_the_way: deque[tuple[float, socket.socket, bytes]] = deque()
    while True:
        wait = max(0, on_the_way[0][0] - time.monotonic()) if on_the_way else None
        for key, _ in ready.select(wait):
            if key.fileobj is door:
                client, server = (
                    door.accept()[0],
                    socket.create_connection(("127.0.0.1", server_port)),
                )
                for end, data in ((client, (server, True)), (server, (client, False))):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    ready.register(end, selectors.EVENT_READ, data)
                continue
            (other, delayed), sent = key.data, b""
            with suppress(OSError):
                sent = key.fileobj.recv(1 << 16)
            if not sent:
                ready.unregister(key.fileobj)
            if delayed:
                on_the_way.append((time.monotonic() + seconds, other, sent))
            else:
                _pass_on(other, sent)
        while on_the_way and on_the_way[0][0] <= time.monotonic():
            _pass_on(*on_the_way.popleft()[1:])


def _pass_on(end: socket.socket, sent: bytes) -> None:
    with suppress(OSError):
        if sent:
            end.sendall(sent)
        else:
            end.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    relay(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))

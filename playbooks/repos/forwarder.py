"""Runs inside the sandbox, which has no network: leads a port on its loopback to the proxy's Unix socket."""

import os
import socket
import sys
from contextlib import suppress
from threading import Thread


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(65536):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _forward(client: socket.socket, path: str) -> None:
    with suppress(OSError), client, socket.socket(socket.AF_UNIX) as proxy:
        proxy.connect(path)
        answers = Thread(target=_copy, args=(proxy, client))
        answers.start()
        _copy(client, proxy)
        answers.join()


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    if os.fork() == 0:  # the parent's end tells the shell that the port is open
        while True:
            Thread(target=_forward, args=(listener.accept()[0], sys.argv[2])).start()

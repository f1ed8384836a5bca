"""The process that forks a parser for each job, so that a job pays for no imports. It ends with Junior."""

import gc
import importlib
import os
import pickle
import signal
import socket
import sys

from junior.security.isolation import protocol


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system then reaps the parsers
    junior = socket.socket(fileno=sys.stdin.fileno())
    try:
        while True:
            modules, connections, _, _ = socket.recv_fds(junior, protocol.REQUEST_BYTES, 1)
            if not connections:
                return  # Junior has ended, even if by `kill -9`
            for module in modules.decode().split():
                importlib.import_module(module)
            gc.freeze()  # or each parser's collector would copy every page
            with socket.socket(fileno=connections[0]) as connection:
                if os.fork() == 0:
                    try:
                        junior.close()
                        _parse(connection)
                    finally:
                        os._exit(0)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


def _parse(connection: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    connection.sendall(protocol.frame(b"%d" % os.getpid()))
    function, arguments = pickle.loads(protocol.read(connection.makefile("rb")))
    try:
        answer = pickle.dumps((function(*arguments), None))
    except Exception as error:
        answer = pickle.dumps((None, error))
    connection.sendall(protocol.frame(answer))
    connection.recv(1)  # an exit before Junior has read the answer would look like a crash


if __name__ == "__main__":
    main()

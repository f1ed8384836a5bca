"""Opens ports in another process's network, and hands the sockets back. It runs as a script, to start fast.

So the gate accepts a sandbox's connections itself, and no forwarder runs inside.
"""

import ctypes
import os
import socket
import sys


def main(pid: str, *addresses: str) -> None:
    setns = ctypes.CDLL(None, use_errno=True).setns
    for descriptor in [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")]:
        if setns(descriptor, 0):
            sys.exit(f"setns: {os.strerror(ctypes.get_errno())}")
    parent = socket.socket(fileno=sys.stdin.fileno())
    for host, _, port in (address.rpartition(":") for address in addresses):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, int(port)), family=family) as listener:
            socket.send_fds(parent, [b"."], [listener.fileno()])


if __name__ == "__main__":
    main(*sys.argv[1:])

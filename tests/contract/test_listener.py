"""The socket on which the API listens."""

import socket

from junior_api import server


def test_a_response_does_not_wait_for_the_acknowledgement_of_its_headers():
    with server.listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

"""What Junior, the fork server and a parser send each other.

Junior sends the fork server a socket, with the names of the modules to import. On that socket the new parser sends its
pid, Junior sends the job, and the parser sends the answer. Each of the three is a frame: a length, then the bytes.
"""

import asyncio
from typing import BinaryIO

REQUEST_BYTES = 512
_LENGTH_BYTES = 8


def frame(content: bytes) -> bytes:
    return len(content).to_bytes(_LENGTH_BYTES) + content


def read(stream: BinaryIO) -> bytes:
    return stream.read(int.from_bytes(stream.read(_LENGTH_BYTES)))


async def receive(stream: asyncio.StreamReader) -> bytes:
    return await stream.readexactly(int.from_bytes(await stream.readexactly(_LENGTH_BYTES)))

"""A compressed body comes out whole, or not at all."""

import asyncio
import gzip

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from junior.text import http_bodies


def decompress(body, encoding, chunk_bytes=2**16):
    async def chunks():
        for start in range(0, len(body), chunk_bytes):
            yield body[start : start + chunk_bytes]

    async def read():
        return b"".join([piece async for piece in http_bodies.decompress(chunks(), encoding)])

    return asyncio.run(read())


@given(
    members=st.lists(st.binary() | st.sampled_from([b"a" * 2**16, b"b" * 200_000]), min_size=1, max_size=4),
    padding=st.sampled_from([b"", b"\r\n", b"\0" * 9]),
    chunk_bytes=st.integers(1, 500),
)
def test_every_member_of_a_gzip_body_is_read_however_it_arrives(members, padding, chunk_bytes):
    body = b"".join(map(gzip.compress, members)) + padding
    assert decompress(body, " GZip", chunk_bytes) == b"".join(members)


@pytest.mark.parametrize("encoding", ["br", "zstd"])
def test_another_compression_is_not_taken_for_the_text(encoding):
    with pytest.raises(httpx2.DecodingError, match=encoding):
        decompress(b"Packed.", encoding)

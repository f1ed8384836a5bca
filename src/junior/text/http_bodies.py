"""Decompresses and decodes the body of an outside server's response, with work in proportion to what is read."""

import codecs
import contextlib
import zlib
from collections.abc import AsyncGenerator, AsyncIterable

_PIECE_BYTES = 2**16
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
# Python has codecs of these names, but no text is written in them, and the first two take quadratic time.
_NOT_CHARSETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape"}


async def decompress(chunks: AsyncIterable[bytes], content_encoding: str) -> AsyncGenerator[bytes]:
    """Undo one layer of gzip or deflate in small pieces, so that the caller can stop at its limit of size.

    Any other encoding is passed on as it is. Raises `zlib.error`.
    """
    is_compressed = content_encoding.strip().lower() in ("gzip", "deflate")
    decompressor = zlib.decompressobj(_GZIP_OR_ZLIB)
    async for chunk in chunks:
        if not is_compressed:
            yield chunk
            continue
        while not decompressor.eof and (piece := decompressor.decompress(chunk, _PIECE_BYTES)):
            yield piece
            chunk = decompressor.unconsumed_tail


def decode(content: bytes, charset: str | None) -> str | None:
    """The text in the charset that a server named, or None if that is no charset."""
    with contextlib.suppress(LookupError, ValueError):
        if charset and (name := codecs.lookup(charset).name) not in _NOT_CHARSETS:
            return content.decode("cp1252" if name == "iso8859-1" else name, "replace")  # as browsers do
    return None

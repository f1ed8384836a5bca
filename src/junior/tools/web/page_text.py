"""Finds the main text of a download. A page can make this take for ever, so call it through `isolation.run`."""

import codecs
import itertools
import re

from junior.agent.tool import ToolError
from junior.text import http_bodies
from junior.tools.web.download import Download

MAX_TAGS = 100_000

_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_CHARSET = re.compile(rb"""<(?:meta[^>]{0,200}charset|\?xml[^>]{0,50}encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_LOOKS_LIKE_HTML = re.compile(r"\s*<(!doctype html|html|head|body)", re.IGNORECASE)


def extract(download: Download) -> str:
    """Markdown for HTML, and any other text as it is. Raises `ToolError`."""
    text = _decode(download)
    if "\0" in text[:1024]:
        raise ToolError("That is no text, and only pages and text can be read.")
    if "html" in download.media_type or (not download.media_type and _LOOKS_LIKE_HTML.match(text)):
        text = _main_text(text, str(download.url))
    if not text.strip():
        raise ToolError("The page has no text. It may need JavaScript, which is not run.")
    return text


def _decode(download: Download) -> str:
    content = download.content
    marked = [charset for mark, charset in _BYTE_ORDER_MARKS.items() if content.startswith(mark)]
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    declared = [name.decode() for name in _CHARSET.findall(content[:4096])[:1] if b"utf-16" not in name.lower()]
    for charset in [*marked, download.charset, *declared]:
        if (text := http_bodies.decode(content, charset)) is not None:
            return text
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def _main_text(html: str, url: str) -> str:
    import trafilatura  # slow to import, and only a parser's process needs it

    excess = next(itertools.islice(re.finditer("<", html), MAX_TAGS, None), None)
    html = html[: excess.start()] if excess else html
    if not re.search("<html", html, re.IGNORECASE):  # HTML may leave it out, but trafilatura then reads nothing
        html = f"<html><body>{html}"
    text = trafilatura.extract(html, url=url, output_format="markdown", include_links=True) or ""
    return f"{text}\n\n[The page is cut here, after {MAX_TAGS:,} tags.]" if excess else text

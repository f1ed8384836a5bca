"""An MkDocs hook for links to files outside docs/. GitHub follows them, but the site does not hold those files."""

import logging
import re
from pathlib import Path

from mkdocs.structure.pages import Page

_DOCS = Path(__file__).parent.resolve()
_LINK = re.compile(r"\[([^][]+)]\((\.\./[^)#]*)[^)]*\)")
_log = logging.getLogger("mkdocs.hooks.outside_links")


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Replace each such link with its text and the file's path. A missing file fails a strict build."""

    def unlink(link: re.Match[str]) -> str:
        target = ((_DOCS / page.file.src_uri).parent / link[2]).resolve()
        if target.is_relative_to(_DOCS):
            return link[0]
        if not target.exists():
            _log.warning("%s links to %s, which does not exist.", page.file.src_uri, link[2])
        path = f"`{target.relative_to(_DOCS.parent).as_posix()}`"
        return path if link[1] in path else f"{link[1]} ({path})"

    return _LINK.sub(unlink, markdown)

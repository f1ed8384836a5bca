"""Writes a reply as comments. Its Markdown stays, but it can load no image, hide nothing and notify no team.

GitHub fetches an image as soon as someone reads the comment, so its address could carry away what the model knows.
"""

import re
from collections.abc import Iterator

from markdown_it.token import Token

from junior.text import markdown

MAX_CHARACTERS = 30_000
"""Of a reply in one comment. Escapes can double that, and GitHub takes 65,536."""

_SPECIAL = re.compile(
    r"(?P<kept>\\.|(?<!`)(?P<ticks>`+)(?!`)[^\n]*?(?<!`)(?P=ticks)(?!`)|<https?://[^\s<>]*>)"
    r"|(?P<image>!(?=\[))|(?P<tag><(?=[A-Za-z/!?]))|(?P<team>(?<![\w/])@(?=[\w-]+/[\w-]))"
)
_PROBE = "\n\nprobe"


def of_reply(text: str) -> list[str]:
    """The same text always gives the same comments, so that a second try can go on where the first stopped."""
    written, opening = [], ""
    for piece in _pieces(text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")):
        comment, opening = _comment(opening + piece)
        written.append(comment)
    return written


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_CHARACTERS:
        end = text.rfind("\n", start + MAX_CHARACTERS // 2, start + MAX_CHARACTERS) + 1 or start + MAX_CHARACTERS
        yield text[start:end]
        start = end
    yield text[start:]


def _comment(piece: str) -> tuple[str, str]:
    """A piece as a comment, and the fence with which the next must open if this one ends inside a block of code."""
    try:
        tokens = _parse(piece + _PROBE)
        code = {line for each in tokens if each.type in ("fence", "code_block") for line in range(*each.map or (0, 0))}
        lines = [line if at in code else _SPECIAL.sub(_defused, line) for at, line in enumerate(piece.split("\n"))]
        fence = tokens[-1] if tokens[-1].type == "fence" else None
        comment = "\n".join([*lines, *([fence.markup] if fence else [])]).strip("\n")
        if not any(map(_is_active, _parse(comment, html=True))):
            return comment, f"{fence.markup[:100]}{fence.info[:100]}\n" if fence else ""
    except markdown.TooComplexError:
        pass
    marks = min(("`", "~"), key=lambda mark: _longest_run(piece, mark))
    fence_line = marks * max(3, _longest_run(piece, marks) + 1)
    return f"{fence_line}\n{piece}\n{fence_line}", ""


def _parse(text: str, *, html: bool = False) -> list[Token]:
    parser = markdown.Parser()
    parser.options["html"] = html
    return parser.parse(text)


def _defused(found: re.Match[str]) -> str:
    """An image becomes a link, a tag becomes text, and a team's name gets a space of no width."""
    return found[0] if found["kept"] else "" if found["image"] else r"\<" if found["tag"] else "@\u200b"


def _is_active(token: Token) -> bool:
    """Whether a parser still finds an image or HTML, where the pattern above took something for code."""
    return token.type in ("image", "html_block", "html_inline") or any(map(_is_active, token.children or ()))


def _longest_run(text: str, mark: str) -> int:
    return max(map(len, re.findall(f"{mark}+", text)), default=0)

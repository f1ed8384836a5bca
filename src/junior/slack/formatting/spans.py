"""Writes the styles, links and mentions within a paragraph as mrkdwn."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from markdown_it.token import Token

from junior.slack.formatting import markup, pieces
from junior.slack.formatting.pieces import ZERO_WIDTH

_MARKS = {"strong": "*", "em": "_", "s": "~"}
_LINKABLE = re.compile(r"(?:https?://|mailto:|tel:|slack://)[^\s|`]+", re.IGNORECASE)
_BROADCAST = re.compile(r"(?<![^\W_])@(?=(?:here|channel|everyone|group)(?![^\W_]))", re.IGNORECASE)
_MARKS_WIDTH = len(f"{ZERO_WIDTH}*_~``~_*{ZERO_WIDTH}")


@dataclass(frozen=True)
class Span:
    kind: Literal["text", "code", "link", "mention", "break"]
    text: str
    marks: str = ""
    """Its styles, as the mrkdwn that opens them."""
    url: str = ""


def read(tokens: Iterable[Token], *, bold: bool = False) -> list[Span]:
    spans: list[Span] = []
    depths = Counter(strong=int(bold))
    links: list[tuple[int, str]] = []
    for token in tokens:
        marks = "".join(mark for tag, mark in _MARKS.items() if depths[tag])
        match token.type:
            case "link_open":
                links.append((len(spans), str(token.attrs["href"])))
            case "link_close":
                start, url = links.pop()
                label = "".join(span.text for span in spans[start:])
                spans[start:] = [_link(label, url, spans[start].marks if label else marks)]
            case "image":
                spans.append(_link(token.content, str(token.attrs["src"]), marks))
            case "softbreak" | "hardbreak":
                spans.append(Span("break", " "))
            case "code_inline":
                spans.append(Span("code", token.content, marks))
            case "mention":
                spans.append(Span("mention", token.content, marks))
            case _ if token.nesting:
                depths[token.tag] += token.nesting
            case _:
                for index, line in enumerate(token.content.split("\n")):  # an entity can spell a line's end
                    spans += [Span("break", " ")] * bool(index) + [Span("text", line, marks)] * bool(line)
    return spans


def lines(spans: Sequence[Span]) -> list[str]:
    """Write spans as lines, none blank or too wide. Slack ends a style with its line, so each line reopens its own."""
    written = (_line(line) for line in _wrapped(spans))
    return [line for line in written if line]


def _link(label: str, url: str, marks: str) -> Span:
    label = " ".join(label.split())
    link = Span("link", label or url, marks, url)
    # Slack reads other targets as commands: `<!channel|label>` notifies everyone.
    if _LINKABLE.fullmatch(url) and len(_written(link)) + _MARKS_WIDTH <= pieces.WIDTH:
        return link
    return Span("text", f"{label} ({url})" if label and url and label != url else label or url, marks)


def _wrapped(spans: Sequence[Span]) -> Iterator[list[Span]]:
    line: list[Span] = []
    width = 0
    for span in spans:
        for part in _parts(span):
            needed = len(_written(part)) + (_MARKS_WIDTH if part.marks else 2 * (part.kind == "code"))
            if part.kind == "break" or width + needed > pieces.WIDTH:
                yield line
                line, width = [], 0
            if part.kind != "break":
                line.append(part)
                width += needed
    yield line


def _parts(span: Span) -> list[Span]:
    if span.kind not in ("text", "code"):
        return [span]
    text = pieces.unfenced(_BROADCAST.sub(f"@{ZERO_WIDTH}", span.text) if span.kind == "text" else span.text)
    return [replace(span, text=part) for part in pieces.cut(text, pieces.WIDTH - _MARKS_WIDTH)]


def _written(span: Span) -> str:
    match span.kind:
        case "link" if span.text == span.url:
            return f"<{markup.escape(span.url)}>"
        case "link":
            label = pieces.unfenced(_BROADCAST.sub(f"@{ZERO_WIDTH}", span.text))
            return f"<{markup.escape(span.url)}|{markup.escape(label)}>"
        case "mention":
            return f"<{span.text}>"
        case "code" if "`" not in span.text and span.text.strip():  # Slack's inline code cannot hold a backtick
            return f"`{markup.escape(span.text)}`"
        case "text" | "code" | "break":
            return markup.escape(span.text)


def _line(spans: Sequence[Span]) -> str:
    return pieces.unfenced(_styled(spans, "*_~")).strip()


def _styled(spans: Sequence[Span], marks: str) -> str:
    if not marks:
        return _joined(_written(span) for span in spans)
    mark = marks[0]
    runs = itertools.groupby(spans, lambda span: mark in span.marks)
    return _joined(_marked(_styled(list(run), marks[1:]), mark if styled else "") for styled, run in runs)


def _marked(text: str, mark: str) -> str:
    words = text.strip()
    return text.replace(words, f"{mark}{words}{mark}", 1) if words else text


def _joined(texts: Iterable[str]) -> str:
    """Join texts, with a zero-width space where a mark touches a letter, since Slack would ignore that mark."""
    joined: list[str] = []
    for text in texts:
        if joined and _touches(joined[-1][-1], text[0]):
            joined.append(ZERO_WIDTH)
        joined.append(text)
    return "".join(joined)


def _touches(left: str, right: str) -> bool:
    return (left in "*_~`" and right.isalnum()) or (left.isalnum() and right in "*_~`")

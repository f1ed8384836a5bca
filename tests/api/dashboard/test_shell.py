"""What every page shares: its policy, its static files and its Markdown."""

import re
from html.parser import HTMLParser
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from junior.contract import Source
from junior_api.html import markdown, wording

LINK = '<a href="{}" target="_blank" rel="noopener noreferrer nofollow">{}</a>'
PIECES = ["<script>", "<img src=x onerror=y>", "![", "[", "](", ")", "javascript:x", "https://a.example/", "data:x"]
PIECES += ["<", ">", '"', "`", "\n", "\n\n", " ", "|a|\n|-:|\n", "&#106;", "*", "```", "]: "]


@pytest.mark.parametrize("database_kind", ["sqlite"])
@pytest.mark.parametrize("path", ["/conversations", "/overview", "/docs", "/api/oauth/callback/none"])
def test_a_page_allows_nothing_inline_and_its_files_are_kept_by_their_hash(shared, path):
    http = shared.client().http
    page = http.get(path)

    assert re.fullmatch(r"default-src 'none'(; [a-z-]+ '(self|none)')+", page.headers["Content-Security-Policy"])
    assert not re.search(r"<style|<script(?![^>]* src=)|<[^>]* style=", page.text)
    addresses = re.findall(r'"(/static/[^"]+)"', page.text)
    assert any("junior.css" in address for address in addresses)
    for address in addresses:
        assert "immutable" in http.get(address).headers["Cache-Control"]
        assert http.get(address + "0").headers["Cache-Control"] == "no-cache"
    assert http.get("/static/pages.py").status_code == 404


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**a** <b>b</b> `<c>`", "<strong>a</strong> &lt;b&gt;b&lt;/b&gt; <code>&lt;c&gt;</code>"),
        ("![A chart](https://a.example/c.png)", LINK.format("https://a.example/c.png", "Image: A chart")),
        ("[a](javascript:alert(1)) [b](/settings)", "[a](javascript:alert(1)) [b](/settings)"),
        ("(See https://a.example/b_(c).)", f"(See {LINK.format(*['https://a.example/b_(c)'] * 2)}.)"),
        ("[https://a.example](https://b.example)", LINK.format("https://b.example", "https://a.example")),
        ("one\ntwo", "one<br>\ntwo"),
    ],
)
def test_markdown(text, html):
    assert markdown.blocks(text) == f"<p>{html}</p>\n"


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_markdown_runs_or_loads_anything(text):
    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in {"script", "img"}
            assert dict(attributes).keys() <= {"href", "title", "target", "rel", "class", "tabindex", "start"}
            assert re.match("https://|$", dict(attributes).get("href", ""))

    Reader().feed(markdown.blocks(text))


def test_each_kind_of_source_has_a_name():
    assert set(wording.SOURCES) == {
        get_args(source.model_fields["kind"].annotation)[0] for source in get_args(get_args(Source.__value__)[0])
    }

"""A page's size follows the length of what it shows, whatever Markdown that is."""

import html
import json
import re

import pytest

pytestmark = pytest.mark.parametrize("database_kind", ["sqlite"])

REFERENCE = f'[a]: https://a.example "{"x" * 19_000}"\n\n' + "[a] " * 4999 + "[a]"


def test_a_reference_that_is_used_5000_times_is_shown_as_typed_on_the_page_and_in_its_stream(shared, model):
    model.script("**Seen.**")
    pat = shared.client()
    conversation = pat.create()
    pat.ask(conversation, REFERENCE)

    page = pat.http.get(f"/conversations/{conversation}").text
    with pat.http.stream("GET", f"/conversations/{conversation}/live") as live:
        frame = next(line for line in live.iter_lines() if line.startswith("data: "))
    for shown in (page, json.loads(frame.removeprefix("data: "))["transcript"]):
        assert len(shown) < 2 * len(REFERENCE)
        assert REFERENCE in html.unescape(shown)
        assert "<strong>Seen.</strong>" in shown


def test_long_messages_end_a_page_early_and_the_rest_are_on_the_next(shared, model):
    model.script(*[f"Reply {number}. {'x' * 130_000}" for number in range(3)])
    pat = shared.client()
    conversation = pat.create()
    for number in range(3):
        pat.ask(conversation, f"Question {number}.")

    newest = pat.http.get(f"/conversations/{conversation}").text
    cursor = re.search(r'href="(\?cursor=\d+)"', newest)[1]
    older = pat.http.get(f"/conversations/{conversation}{cursor}").text
    assert [re.findall(r'(?:<p>|"text">)(\w+ \d)\.', page) for page in (older, newest)] == [
        ["Question 0", "Reply 0", "Question 1"],
        ["Reply 1", "Question 2", "Reply 2"],
    ]

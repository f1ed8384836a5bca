"""No text can close or forge a tag of the prompt."""

import html
import re

from hypothesis import given
from hypothesis import strategies as st

from junior import tags

hostile = st.lists(st.sampled_from(["<", ">", "&", '"', "\n", "</task>", "&lt;", ' id="7"']) | st.text()).map("".join)


@given(body=hostile, value=hostile)
def test_a_body_and_an_attribute_stay_text(body, value):
    written = tags.text("task", body, about=value)
    parsed = re.fullmatch(r'<task about="([^"<>\n]*)">\n([^<>]*)\n</task>', written)
    assert html.unescape(parsed[1]).split() == value.split()
    assert html.unescape(parsed[2]) == body

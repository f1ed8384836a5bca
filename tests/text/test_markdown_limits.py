"""No Markdown costs the dashboard, Slack or the terminal more than in proportion to its length, and none is lost.

Work is counted in function calls, which do not depend on the machine or on its load.
"""

import cProfile
import html
import io
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rich.console import Console

from junior.slack import formatting
from junior.slack.formatting import markup
from junior.testing.slack import content
from junior_api.html import markdown
from junior_cli.chat.markdown import Draft, TerminalMarkdown

WIDTH = 80
WORD = "ж"  # in no mark, address or margin, so each can be counted

REFERENCE = f'[a]: https://a.example "{"x" * 19_000}"\n\n' + "[a] " * 5000
RAGGED = ("|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "a\n" * 300 + "\n") * 8

OPENINGS = [
    *("", "> " * 15, "> " * 60, "- " * 7, "- " * 60, "999999999. " * 9, "![" * 15, "[a]: ", "```", "```python\n"),
    f"[a]: https://a.example/{'x' * 1900}\n\n",
    f'[a]: https://a.example "{"&" * 2000}"\n\n',
    *("|a" * columns + "|\n" + "|-:" * columns + "|\n" for columns in (2, 20, 200)),
    f"|{'x' * 2000}|\n|-|\n",
]
MARKS = [
    *("[", "]", "![", "](", "(", ")", "[a]", "![a]", "](https://a.example)", "https://a.example/", "<", ">", '"'),
    *("*", "**", "_", "~~", "`", "```\n", "&", "\\", "|", "#", "---", "<br>", "<@U1>", "a", "日"),
    *(" ", "\t", "\n", "\na", "\n\n", "> ", "- ", "\n> ", "\n- ", "\n|a|b|\n|-|-|\n"),
]
runs = st.builds(
    lambda marks, length: "".join(marks) * (length // len("".join(marks))),
    st.lists(st.sampled_from(MARKS), min_size=1, max_size=3),
    st.sampled_from([60, 1000, 3000]),
)
costly = st.builds(
    lambda opening, runs: opening + "".join(runs), st.sampled_from(OPENINGS), st.lists(runs, min_size=1, max_size=3)
)


def console(width=WIDTH):
    return Console(file=io.StringIO(), width=width, force_terminal=True)


def on_page(text):
    return str(markdown.blocks(text))


def in_slack(text):
    return "\n".join(post.text for post in formatting.posts(text))


def in_terminal(text, width=WIDTH):
    lines = console(width).render_lines(TerminalMarkdown(text), pad=False)
    return "\n".join("".join(segment.text for segment in line).rstrip() for line in lines)


def counted(render, text):
    """What `render` gives, and how many functions it called."""
    with cProfile.Profile() as profile:
        output = render(text)
    return output, sum(entry.callcount for entry in profile.getstats())


def known_inputs(test):
    for text in (
        f'[a]: https://a.example "{"x" * 2000}"\n\n' + "[a] " * 500,
        RAGGED[:3300],
        "|a" * 20 + "|\n" + "|-" * 20 + "|\n" + "a\n" * 1500,
        "![" * 15 + "[a](" * 1000 + "](https://a.example)" * 15,
        "> ```\nb\n" * 600,
    ):
        test = example(text)(test)
    return settings(max_examples=20)(test)


@known_inputs
@given(costly)
def test_a_page_costs_in_proportion_to_the_text(text):
    shown, calls = counted(on_page, text)
    assert len(shown) <= 30_000 + 30 * len(text)
    assert calls <= 200_000 + 150 * len(text)


@known_inputs
@given(costly)
def test_slack_costs_in_proportion_to_the_text(text):
    posts, calls = counted(formatting.posts, text)
    assert len(posts) <= 10 + len(text) // 400
    assert calls <= 200_000 + 250 * len(text)
    for post in posts:
        assert len(post.text) <= 2200
        assert post.text.count("```") % 2 == 0
        content.check_message({"text": post.text, "blocks": post.blocks}, content.UPDATED_TEXT)


@known_inputs
@given(costly)
def test_the_terminal_costs_in_proportion_to_the_text(text):
    in_terminal("```python\n```")  # loads the lexers
    shown, calls = counted(in_terminal, text)
    assert shown.count("\n") <= 500 + 2 * len(text)
    assert calls <= 500_000 + 600 * len(text)


@pytest.mark.parametrize("text", [REFERENCE, RAGGED, "[" * 3000, "*" * 2000 + "a" + "*" * 2000], ids=len)
def test_past_a_limit_the_text_is_shown_as_it_was_typed(text):
    assert html.unescape(on_page(text)) == f'<div class="text">{text}</div>'
    assert "".join(in_terminal(text).split()) == "".join(text.split())
    assert "".join(in_slack(text).replace("```", "").split()) == "".join(text.split())


@pytest.mark.parametrize("render", [on_page, in_slack, in_terminal])
@settings(max_examples=25)
@given(
    margin=st.sampled_from(["> ", "- ", "1. ", "999999999. ", "> - "]),
    depth=st.sampled_from([0, 3, 7, 12, 19, 25, 120]),
    columns=st.sampled_from([0, 2, 9, 19, 20, 45]),
    cell=st.sampled_from([WORD, WORD * 30, f"日{WORD}"]),
)
def test_no_depth_or_width_loses_a_word(render, margin, depth, columns, cell):
    first = margin * depth
    later = re.sub(r"[^>]", " ", first)
    table = [f"|{cell}" * columns + "|", "|-" * columns + "|", f"|{WORD}" * columns + "|"]
    text = first + f"\n{later}".join(table if columns else [cell])
    assert render(text).count(WORD) == text.count(WORD)


@given(st.lists(st.sampled_from(["&", "<", "&amp;", "a", " ", "\n", "@here", "<!here>"]), min_size=1, max_size=5))
def test_plain_posts_hold_every_character_and_split_no_escape(marks):
    text = f"[a]: https://a.example/{'x' * 1900}\n\n{'[a] ' * 100}\n\n" + "".join(marks) * 700
    reply = formatting.reply(text)
    inside = [post.text.removeprefix("```\n").removesuffix("\n```") for post in reply.posts]
    assert reply.form == "plain"
    assert not any(re.search("[<>]", part) for part in inside)
    assert "".join("".join(map(markup.unescape, inside)).split()) == "".join(text.split())


def test_a_long_report_is_formatted():
    rows = "".join(f"| [build {n}][ci] | **green** | {n} | `x` |\n" for n in range(300))
    outline = "".join(f"{'  ' * (n % 6)}- step *{n}*\n" for n in range(200))
    text = f"| a | b | c | d |\n|-|-|-|-|\n{rows}| short |\n\n{outline}\n[ci]: https://ci.example/{'x' * 80}"
    assert on_page(text).count("<strong>green</strong>") == in_slack(text).count("| *green* |") == 300
    assert "**" not in in_terminal(text)


@pytest.mark.parametrize(("count", "has_blocks"), [(8, True), (30, False)])
def test_tables_share_posts_if_one_post_for_each_would_be_too_many(count, has_blocks):
    section = "## Service {}\n\nIt is **up**.\n\n| Metric | Value |\n|-|-|\n| cpu | 3% |\n\n"
    reply = formatting.reply("".join(map(section.format, range(count))))
    text = "\n".join(post.text for post in reply.posts)
    assert text.count("It is *up*.") == text.count("cpu    | 3%") == count
    assert all(bool(post.blocks) == has_blocks for post in reply.posts)


def test_a_draft_is_drawn_once_however_many_frames_show_it():
    draft, screen = Draft(), console()
    draft.append("- a **b**\n" * 20, 24, WIDTH)
    first, _ = counted(lambda count: draft.lines(screen, count), 5)
    again, calls = counted(lambda count: draft.lines(screen, count), 5)
    assert (again, len(first), calls < 50) == (first, 5, True)


def colours(text):
    lines = console().render_lines(TerminalMarkdown(text))
    return {segment.style.color for line in lines for segment in line if segment.style and segment.style.color}


def test_code_that_a_lexer_cannot_finish_is_shown_without_colour():
    unclosed_strings = '"\\' * 50_000  # each is read to the end of the text
    assert colours("```js\nlet a;\n```")
    assert not colours(f"```js\nlet a = {unclosed_strings}x\n```")

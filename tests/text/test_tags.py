"""No text can open or close a tag of the prompt."""

import html
import itertools
import re
from datetime import UTC, datetime

from hypothesis import example, given
from hypothesis import strategies as st

from junior import contract
from junior.agent.prompt import attachments, input_parts
from junior.text import tags

NOW = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
PIECES = [
    *("<", ">", "&", '"', "\n", "&lt;", ' id="7"', "<@U1|", "<@U1>", "<#C1|a>", "<![CDATA["),
    *("</task>", "</instructions>", "</review-item-answer>", '<review-item-answer id="r_1">', "<current-instruction>"),
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=8).map("".join)

MENTION = re.compile(r"<[@#][A-Z0-9]+(\|[^<>]*)?>")
TAG = re.compile(r'<(/?[a-z-]+)((?: [a-z_]+="[^"<>\n]*")*)>')


@given(body=hostile, value=hostile)
def test_a_body_and_an_attribute_stay_text(body, value):
    written = tags.text("task", body, about=value)
    parsed = re.fullmatch(r'<task about="([^"<>\n]*)">\n([^<>]*)\n</task>', written)
    assert html.unescape(parsed[1]).split() == value.split()
    assert html.unescape(parsed[2]) == body


def every_part(text):
    """One part of each kind, with `text()` wherever the contract takes free text."""
    actor = contract.Actor(person_id="p_1", name=text(), timezone=text())
    web = contract.WebSource(kind="web")
    agent = contract.AgentInvocationSource(kind="agent_invocation", conversation_id="c_1", turn_id="t_1")
    notice = contract.ReviewItemRecord(
        item_id="r_1", conversation_id="c_1", title=text(), status="open", created_at=NOW
    )
    question = notice.model_copy(
        update={"question": text() * 20, "fields": [contract.ReviewField(id="a", label=text()[:200])]}
    )
    answer = contract.ReviewChange(item_id="r_1", action="answer", values=[contract.FieldValue(id="a", value=text())])
    dismissal = contract.ReviewChange(item_id="r_1", action="dismiss")
    event = contract.Event(
        resource="x:" + re.sub(r"[\x00-\x20]", "", text())[:400],
        type="issue.created",
        summary=text(),
        done_by=text(),
        details=[text(), text()],
        text=text(),
    )
    orders = [
        contract.TaskInstructions(instructions=text(), created_by=text(), watch_id=watch) for watch in (None, "w_1")
    ]
    task = contract.TaskInput(type="task", text=text(), about=text(), orders=orders, details=[text()], events=[event])
    outcome = contract.ToolOutcomeInput(type="tool_outcome", turn_id="t_1", call_id="a", status="failed", text=text())
    result = contract.AgentResultInput(
        type="agent_result",
        turn_id="t_1",
        status="paused",
        text=text(),
        answers=[],
        name=text(),
        title=text(),
        waiting_on=text(),
    )
    inputs = [
        (web, contract.TextInput(type="text", text=text()), None),
        (web, contract.ReviewInput(type="review", text=text(), change=answer), question),
        (web, contract.ReviewInput(type="review", text=text(), change=answer), None),
        (web, contract.ReviewInput(type="review", text=text(), change=dismissal), notice),
        (web, task, None),
        (web, outcome, None),
        (agent, contract.TextInput(type="text", text=text()), None),
        (agent, contract.AgentMessageInput(type="agent_message", text=text(), visibility="public"), None),
        (agent, result, None),
    ]
    file = contract.File(file_id="f_1", name=text()[:255], media_type="text/plain", size=1)
    return [
        *(
            input_parts.for_input(contract.InboundMessage(source=s, actor=actor, input=i), NOW, item)
            for s, i, item in inputs
        ),
        input_parts.thread_context([contract.Remark(author=text(), text=text())]),
        input_parts.files_left_out([text(), text()]),
        *attachments.parts(file, text().encode(), text()),
    ]


def skeleton(part):
    """Its tags, each with the names of its attributes. Every `<` must open one, or a Slack mention in a task."""
    if part.startswith("<task "):
        part = MENTION.sub("", part)
    assert "<" not in TAG.sub("", part)
    return [(name, re.findall(r' ([a-z_]+)="[^"]*"', pairs)) for name, pairs in TAG.findall(part)]


@given(texts=st.lists(hostile, min_size=1, max_size=7))
@example(texts=["".join(PIECES)])
def test_no_field_name_or_attribute_changes_the_tags_of_any_part(texts):
    words = itertools.cycle(f"x{text}" for text in texts)  # an empty fact would be left out, tag and all
    assert list(map(skeleton, every_part(words.__next__))) == list(map(skeleton, every_part(lambda: "x")))
